#include "analysis/sandboxed/hotspot/threads.h"

enum { WORD = sizeof(uint64_t), THREADS_MAX = 1 << 16 };

/* The bits of a thread's status, as JVMTI has them. */
enum {
	STATUS_TERMINATED = 0x2,
	STATUS_RUNNABLE = 0x4,
	STATUS_WAITING = 0x10,
	STATUS_TIMED_WAITING = 0x20,
	STATUS_PARKED = 0x200,
	STATUS_BLOCKED = 0x400,
};

void jvm_threads_release(struct jvm_threads *t)
{
	VEC_RELEASE(&t->all);
	index_release(&t->by_monitor);
	VEC_RELEASE(&t->holders);
}

static bool add_thread(struct jvm_threads *t, uint64_t address)
{
	const struct jvm_layout *l = t->heap->layout;
	struct memory m = { l->subject };
	const uint64_t os_thread = memory_u64(&m, address + l->at[JVM_THREAD_OS_THREAD]);
	const uint64_t stack_end = memory_u64(&m, address + l->at[JVM_THREAD_STACK_END]);
	const struct jvm_thread thread = {
		memory_u32(&m, os_thread + l->at[JVM_OS_THREAD_ID]),
		address,
		jvm_root_at(t->heap, &m, address + l->at[JVM_THREAD_OBJECT]),
		l->major >= 24 ? memory_u64(&m, address + l->at[JVM_THREAD_OWNER_ID]) : address,
		{ stack_end - memory_u64(&m, address + l->at[JVM_THREAD_STACK_SIZE]), stack_end },
	};

	return !m.failed && t->all.len < THREADS_MAX && VEC_PUSH(&t->all, ERR_IGNORED, thread);
}

/* Returns whether the list is whole. */
static bool list_threads(struct jvm_threads *t)
{
	const struct jvm_layout *l = t->heap->layout;
	struct memory m = { l->subject };

	if (!jvm_has(l, JVM_THREAD_LIST)) {
		for (uint64_t next = memory_u64(&m, l->at[JVM_FIRST_THREAD]); next != 0;
		     next = memory_u64(&m, next + l->at[JVM_THREAD_NEXT]))
			if (!add_thread(t, next))
				return false;
		return !m.failed;
	}
	const uint64_t list = memory_u64(&m, l->at[JVM_THREAD_LIST]);
	const uint64_t threads = memory_u64(&m, list + l->at[JVM_LIST_THREADS]);
	for (uint64_t n = 0, count = memory_u32(&m, list + l->at[JVM_LIST_LEN]); n < count; n++)
		if (!add_thread(t, memory_u64(&m, threads + n * WORD)))
			return false;
	return !m.failed;
}

static int by_tid(const void *a, const void *b)
{
	return compare_u64(((const struct jvm_thread *)a)->tid,
			   ((const struct jvm_thread *)b)->tid);
}

void jvm_threads_read(struct jvm_threads *t, struct jvm_heap *heap)
{
	struct subject *s = heap->layout->subject;

	*t = (struct jvm_threads){ heap };
	if (!list_threads(t))
		subject_gap(s, "some threads may lack their names and locks: HotSpot's list of "
			       "threads could not be read to its end");
	if (!heap->is_readable)
		subject_gap(s, "the names and states of Java's threads, and most of their locks, "
			       "are not read: we do not read ZGC's heap");
	VEC_SORT(&t->all, by_tid);
}

const struct jvm_thread *jvm_thread_of_tid(const struct jvm_threads *t, uint64_t tid)
{
	const struct jvm_thread *thread = VEC_FLOOR(&t->all, tid, tid);

	return tid != 0 && thread && thread->tid == tid ? thread : NULL;
}

static bool has_on_lock_stack(const struct jvm_layout *l, const struct jvm_thread *thread,
			      uint64_t object)
{
	enum { LOCKS_MAX = 8 };
	struct memory m = { l->subject };
	const uint64_t locks = thread->address + l->at[JVM_THREAD_LOCK_STACK];
	const uint64_t first = locks + l->at[JVM_LOCK_STACK_BASE];
	const uint64_t top = thread->address + memory_u32(&m, locks + l->at[JVM_LOCK_STACK_TOP]);

	for (uint64_t n = 0; n < MIN(subtract_capped(top, first) / WORD, LOCKS_MAX); n++)
		if (memory_u64(&m, first + n * WORD) == object)
			return true;
	return false;
}

/*
 * A monitor is made only when a second thread wants the object. Until its holder next touches it,
 * it names a word on that thread's stack, or leaves it to the thread's own list of locked objects.
 */
static uint32_t find_holder(const struct jvm_threads *t, uint64_t monitor, uint64_t object)
{
	enum { ANONYMOUS = 1 };
	const struct jvm_layout *l = t->heap->layout;
	struct memory m = { l->subject };
	const uint64_t owner = memory_u64(&m, monitor + l->at[JVM_MONITOR_OWNER]);
	const bool is_anonymous = l->major >= 21 && owner == ANONYMOUS;
	const uint64_t on_stack =
		l->major < 24  ? owner
		: is_anonymous ? memory_u64(&m, monitor + l->at[JVM_MONITOR_STACK_LOCKER])
			       : 0;

	VEC_EACH(thread, &t->all)
		if (owner != 0 &&
		    ((on_stack >= thread->stack.start && on_stack < thread->stack.end) ||
		     (is_anonymous ? has_on_lock_stack(l, thread, object)
				   : owner == thread->owner_id)))
			return (uint32_t)thread->tid;
	return 0;
}

static uint32_t holder_of(struct jvm_threads *t, uint64_t monitor, uint64_t object)
{
	const size_t known = t->holders.len;
	uint32_t *holder = INDEX_ENTRY(&t->by_monitor, &t->holders, INDEX_KEY(monitor));

	if (holder && t->holders.len > known)
		*holder = find_holder(t, monitor, object);
	return holder ? *holder : 0;
}

static void set_wait(const struct jvm_heap *h, struct runtime_wait wait, struct walk *w)
{
	struct memory m = { h->layout->subject };
	SCOPED(buf) type = { 0 };

	jvm_add_class_name(h->layout, &m, jvm_class_of(h, &m, wait.lock), &type);
	if (!m.failed)
		span_copy(buf_span(&type), wait.type, sizeof wait.type);
	/* A thread that has just got the monitor still names it. */
	if (wait.kind == WAIT_MONITOR && wait.holder_tid == w->tid)
		return;
	w->wait = wait;
}

/* A thread that was notified in Object.wait() is blocked until it has the monitor again. */
static void note_monitor(struct jvm_threads *t, const struct jvm_thread *thread, uint32_t status,
			 struct walk *w)
{
	const struct jvm_layout *l = t->heap->layout;
	struct memory m = { l->subject };
	const uint64_t pending =
		memory_u64(&m, thread->address + l->at[JVM_THREAD_PENDING_MONITOR]);
	const uint64_t monitor =
		pending ? pending
			: memory_u64(&m, thread->address + l->at[JVM_THREAD_WAITING_MONITOR]);
	const uint64_t object = jvm_root_at(t->heap, &m, monitor + l->at[JVM_MONITOR_OBJECT]);

	if (monitor == 0 || m.failed)
		return;
	if (pending != 0 || status & STATUS_BLOCKED)
		set_wait(t->heap,
			 (struct runtime_wait){ WAIT_MONITOR, object,
						holder_of(t, monitor, object) },
			 w);
	else
		set_wait(t->heap, (struct runtime_wait){ WAIT_CONDITION, object }, w);
}

/* From 19 on, a thread that is not a virtual one has its status in another object. */
static uint32_t read_status(struct jvm_heap *h, struct memory *m, uint64_t thread)
{
	if (h->layout->major < 19)
		return jvm_int_field(h, m, thread, "java.lang.Thread.threadStatus");
	return jvm_int_field(h, m, jvm_reference_field(h, m, thread, "java.lang.Thread.holder"),
			     "java.lang.Thread$FieldHolder.threadStatus");
}

/* A latch and a semaphore are built as a lock is, but nobody holds them. */
static void note_parked(struct jvm_threads *t, const struct jvm_thread *thread, struct walk *w)
{
	static const char owner_field[] =
		"java.util.concurrent.locks.AbstractOwnableSynchronizer.exclusiveOwnerThread";
	struct memory m = { t->heap->layout->subject };
	struct runtime_wait wait = {
		WAIT_CONDITION,
		jvm_reference_field(t->heap, &m, thread->object, "java.lang.Thread.parkBlocker"),
	};

	if (wait.lock == 0)
		return;
	const uint64_t owner = jvm_reference_field(t->heap, &m, wait.lock, owner_field);
	VEC_EACH(other, &t->all)
		if (owner != 0 && other->object == owner)
			wait.holder_tid = (uint32_t)other->tid;
	if (owner != 0 && wait.holder_tid == 0 &&
	    read_status(t->heap, &m, owner) & STATUS_TERMINATED)
		wait.holder_tid = HOLDER_HAS_ENDED;
	set_wait(t->heap, wait, w);
	if (owner != 0 || span_has(span_of(w->wait.type), "Lock$"))
		w->wait.kind = WAIT_LOCK;
}

static const char *state_of(uint32_t status)
{
	return status & STATUS_RUNNABLE	       ? "RUNNABLE"
	       : status & STATUS_BLOCKED       ? "BLOCKED"
	       : status & STATUS_WAITING       ? "WAITING"
	       : status & STATUS_TIMED_WAITING ? "TIMED_WAITING"
	       : status & STATUS_TERMINATED    ? "TERMINATED"
					       : "NEW";
}

static bool carries_virtual_threads(const struct jvm_heap *h, uint64_t thread)
{
	struct memory m = { h->layout->subject };
	SCOPED(buf) class = { 0 };

	jvm_add_class_name(h->layout, &m, jvm_class_of(h, &m, thread), &class);
	return span_is(buf_span(&class), "jdk.internal.misc.CarrierThread");
}

void jvm_describe_thread(struct jvm_threads *t, const struct jvm_thread *thread, struct walk *w)
{
	struct jvm_heap *h = t->heap;
	struct memory m = { h->layout->subject };
	const uint32_t status = read_status(h, &m, thread->object);

	w->state = m.failed ? NULL : state_of(status);
	jvm_add_string(h, &m, jvm_reference_field(h, &m, thread->object, "java.lang.Thread.name"),
		       &w->name);
	if (m.failed && h->is_readable && thread->object != 0)
		subject_gap(m.subject, "some of Java's threads lack their names, states or locks: "
				       "their objects could not be read");
	if (carries_virtual_threads(h, thread->object))
		subject_gap(m.subject, "Java's virtual threads are read only while they run");
	if (status & STATUS_PARKED)
		note_parked(t, thread, w);
	else
		note_monitor(t, thread, status, w);
}
