#include "collector/pipeline/threads.h"

#include "base/data/index.h"
#include "base/sys/clock.h"
#include "capture/survey/locks.h"

struct indexed_thread {
	struct thread thread;
	bool is_in_notes;
};

/* The threads of the evidence, under the ids that a core and the process's memory know them by. */
struct thread_index {
	struct index by_inner_id;
	VEC(struct indexed_thread) entries;
};

static void thread_index_release(struct thread_index *x)
{
	index_release(&x->by_inner_id);
	VEC_RELEASE(&x->entries);
}

/* NULL if there is no such thread. */
static struct indexed_thread *find_thread(const struct thread_index *x, pid_t inner_id)
{
	const uint64_t id = (uint32_t)inner_id;
	size_t place = 0;

	return index_find(&x->by_inner_id, INDEX_KEY(id), &place) ? &x->entries.items[place] : NULL;
}

static bool add_thread(struct thread_index *x, const struct thread *thread)
{
	const uint64_t id = number_or(thread->ns_tid, thread->tid);
	struct indexed_thread *entry = INDEX_ENTRY(&x->by_inner_id, &x->entries, INDEX_KEY(id));

	if (entry)
		entry->thread = *thread;
	return entry != NULL;
}

/* Threads that the survey missed are added, and those that the notes lack come last. */
static bool order_threads(struct evidence *ev, const struct core_notes *notes,
			  struct thread_index *x)
{
	struct threads ordered = { 0 };

	VEC_EACH(thread, &ev->threads)
		if (!add_thread(x, thread))
			return false;
	VEC_EACH(t, &notes->threads) {
		if (!find_thread(x, t->tid) &&
		    !add_thread(x, &(struct thread){ .tid = (uint32_t)t->tid }))
			return false;
		struct indexed_thread *entry = find_thread(x, t->tid);
		entry->is_in_notes = true;
		if (!LIST_PUSH(&ev->arena, &ordered, entry->thread))
			return false;
	}
	VEC_EACH(entry, &x->entries)
		if (!entry->is_in_notes)
			LIST_PUSH(&ev->arena, &ordered, entry->thread);
	ev->threads = ordered;
	return true;
}

static struct wait wait_of(struct image *i, const struct core_thread *t,
			   const struct thread_index *x)
{
	const struct lock_wait lock =
		lock_wait_of(i->arch, &i->notes, t, saved_pages_reader(&i->saved));
	/* The holder's id is read from memory, so it is given only if there is such a thread. */
	const struct indexed_thread *holder = find_thread(x, lock.holder);
	const struct mapping *in = mappings_find(&i->mappings, lock.address);

	if (lock.kind == WAIT_NONE || !in)
		return (struct wait){ 0 };
	/* Only glibc's mutex is so sure a shape that a holder who is not there must have ended. */
	return (struct wait){ lock.kind, address_of(lock.address),
			      number_if(holder, holder ? holder->thread.tid : 0),
			      .holder_has_ended = !holder && lock.kind == WAIT_MUTEX &&
						  !(in->flags & MAPPING_SHARED) };
}

struct stack_start thread_stack_start(const struct image *i, size_t n)
{
	const struct core_thread *t = &i->notes.threads.items[n];
	const struct span top = saved_pages_at(&i->saved, t->registers.slots[i->arch->sp_slot]);

	return (struct stack_start){ i->arch,
				     &t->registers,
				     n == 0 ? STACK_OF_FIRST_THREAD : STACK_OF_THREAD,
				     span_slice(top, 0, STACK_TOP),
				     t->tid,
				     n == 0 && i->notes.signal.code > 0 ? i->notes.signal.address
									: 0 };
}

/* The message is the process's data, so it goes to the memory part alone. */
static void examine_exception(struct unwinding *u, const struct image *i, bool keeps_message)
{
	struct evidence *ev = u->evidence;
	const struct stack_start first = thread_stack_start(i, 0);
	struct exception found = unwinding_exception(u, &first);
	const struct span message = span_of(TAKE(found.message));

	/* What it has printed at its exit is there already. */
	if (found.language == LANGUAGE_NATIVE && ev->exception.from_stderr)
		return;
	found.has_message = found.has_message || ev->exception.has_message;
	if (keeps_message && message.len > 0 && !ev->exception.from_stderr)
		evidence_attach(ev, PART_MEMORY, MESSAGE_NAME, message);
	ev->exception = found;
}

/* The counters were read from the running process, since a core may lack their mapping. */
static void set_runtime(struct runtime_info *runtime, struct runtime_info found)
{
	if (found.name && runtime->gc_ns.is_known) {
		found.gc_ns = runtime->gc_ns;
		found.collections = runtime->collections;
		found.heap_used_bytes = runtime->heap_used_bytes;
		found.heap_max_bytes = runtime->heap_max_bytes;
	}
	*runtime = found;
}

static void compare_tasks(struct evidence *ev)
{
	VEC_EACH(task, &ev->tasks) {
		const struct task *earlier = VEC_FLOOR(&ev->earlier_tasks, id, task->id);
		if (earlier && earlier->id == task->id)
			task->moved =
				flag_of(task->switches != earlier->switches || task->tid.is_known ||
					!text_equal(task->state, earlier->state));
	}
}

struct handled_fault threads_examine(struct examination *x, size_t count)
{
	struct evidence *ev = x->evidence;
	struct image *i = x->image;
	SCOPED(thread_index) index = { 0 };
	SCOPED(unwinding) u = { 0 };
	struct handled_fault handled = { 0 };
	const bool is_final = count > 1;
	const uint64_t start_ns = clock_now();

	if (!order_threads(ev, &i->notes, &index)) {
		evidence_gap(ev, GAP_STACKS, "some stacks are not unwound: out of memory");
		return handled;
	}
	examination_unwind(x, GAP_STACKS, &u);
	for (size_t n = 0; n < MIN(count, ev->threads.len) && n < i->notes.threads.len; n++) {
		const struct stack_start start = thread_stack_start(i, n);
		struct thread *thread = &ev->threads.items[n];
		unwinding_next(&u, &start);
		thread->waits_for = wait_of(i, &i->notes.threads.items[n], &index);
		unwinding_describe_thread(&u, thread);
		handled = n == 0 ? u.stack.fault : handled;
		if (n == 0 && (i->notes.signal.number != 0 || ev->exit.status.is_known))
			examine_exception(&u, i, is_final);
	}
	set_runtime(&ev->runtime, u.runtime);
	if (is_final)
		ev->tasks = unwinding_tasks(&u);
	compare_tasks(ev);
	ev->capture.examined_pages = number_of(UNWINDING_PAGES_MAX - u.budget.pages_left);
	ev->capture.examined_ms = milliseconds_of(clock_now() - start_ns);
	return handled;
}

void threads_keep_first(struct evidence *ev, const struct image *i, size_t count)
{
	if (i->saved.hit_ceiling)
		evidence_gap(ev, GAP_STACKS, "some may be cut short or missing: memory was short");
	if (ev->threads.len <= count)
		return;
	evidence_gap(ev, GAP_THREADS, "only the first %zu of %zu are described: memory was short",
		     count, ev->threads.len);
	ev->threads.len = count;
}
