#include "collector/pipeline/describe.h"

#include <signal.h>

#include "base/sys/clock.h"
#include "capture/survey/locks.h"
#include "capture/survey/signal.h"

#define UNWIND_TIME (30 * SECOND)
#define UNWIND_TIME_HURRIED (3 * SECOND)

static void describe_abort_message(struct job *j)
{
	enum { MESSAGE_MAX = 1024 };
	struct image *i = &j->image;
	struct module *libc = i->modules.exe; /* if the program is static */
	const struct reader memory = saved_pages_reader(&i->saved);
	uint64_t offset = 0, block = 0, size = 0;
	SCOPED(buf) text = { 0 };
	if (i->notes.signal.number != SIGABRT || !j->keeps_memory)
		return;
	VEC_EACH(m, &i->modules)
		if (span_starts(span_of(path_name(m->path)), "libc.so") ||
		    span_starts(span_of(path_name(m->path)), "libc-2"))
			libc = m;
	/* glibc maps pages for it, and begins them with their size. A stray pointer leads to no
	 * such thing. */
	if (libc && module_open(&i->modules, libc, &i->saved, &j->evidence) &&
	    object_find_symbol(helper_file_reader(&libc->file), "__abort_msg", &offset,
			       ERR_IGNORED) &&
	    reader_le(memory, libc->start + offset, i->arch->word, &block) &&
	    block % PAGE_BYTES == 0 && reader_le(memory, block, 4, &size) && size > 0 &&
	    size % PAGE_BYTES == 0 && size <= MIB &&
	    (reader_add_string(memory, block + 4, MESSAGE_MAX, &text) || text.len > 0))
		json_put_span(json_child(j->evidence.json, "signal"), "abort_message",
			      span_trim(buf_span(&text)));
}

/* Its id is of the process's own namespace, which we can look into only if it is ours too. */
static void describe_sender(struct job *j)
{
	const struct core_signal *s = &j->image.notes.signal;
	SCOPED(buf) name = { 0 };

	if (s->has_code && s->code <= 0 && s->sender > 0 &&
	    json_array_size(json_at(j->evidence.json, "process/ns_pids")) == 1 &&
	    io_read_file(AT_FDCWD, path_format("/proc/%d/comm", s->sender).text, KIB, &name,
			 ERR_IGNORED))
		json_put_span(json_child(j->evidence.json, "signal"), "sender_name",
			      span_trim(buf_span(&name)));
}

void describe_signal_details(struct job *j)
{
	describe_abort_message(j);
	describe_sender(j);
}

/* An overflow on its way up the stack must pass the platform's name, which lies just beneath them.
 */
void describe_check_arguments(struct job *j)
{
	struct image *i = &j->image;
	json_t *process = json_at(j->evidence.json, "process");
	char name[16] = { 0 };
	const uint64_t at = i->arch ? auxv_find(i->notes.auxv, i->arch->word, AT_PLATFORM) : 0;

	if (at == 0 ||
	    !reader_read(i->saved.source, at, name, strlen(i->arch->platform), ERR_IGNORED) ||
	    strcmp(name, i->arch->platform) == 0)
		return;
	json_object_del(process, "argv");
	json_object_del(process, "env");
	untyped_evidence_gap(&j->evidence, "arguments",
		     "the top of the stack was overwritten, so they may now be other data; the "
		     "memory part has them");
}

void describe_waits(struct job *j)
{
	struct image *i = &j->image;
	i->saved.limit += MIN(i->notes.threads.len * PAGE_BYTES, 4 * MIB);
	VEC_EACH(thread, &i->notes.threads)
		lock_wait_of(i->arch, &thread->registers, saved_pages_reader(&i->saved));
}

void describe_program_of_core(struct job *j)
{
	struct image *i = &j->image;
	struct module *exe = i->modules.exe;
	SCOPED(buf) name = { 0 };
	if (exe && !*exe->path &&
	    reader_add_string(saved_pages_reader(&i->saved),
			      auxv_find(i->notes.auxv, i->arch->word, AT_EXECFN), PATH_MAX,
			      &name) &&
	    span_starts(span_of(path_name(buf_text(&name))),
			json_text_or(j->evidence.json, "process/comm", "/"))) {
		free(exe->path);
		exe->path = (char *)TAKE(name).data;
	}
	if (!exe || json_at(j->evidence.json, "process/exe"))
		return;
	json_put_text(json_at(j->evidence.json, "process"), "exe", exe->path);
	json_put_bool(json_at(j->evidence.json, "process"), "exe_deleted", exe->deleted);
}

static bool is_code(const void *context, uint64_t address)
{
	const struct mapping *m = mappings_find(context, address);
	return m && m->access & PF_X;
}

/* `input` has its threads. */
static void unwind(struct job *j, struct unwind_input input, const char *what, struct stacks *out)
{
	struct image *i = &j->image;
	struct saved_pages copied = i->saved;
	const uint64_t time = j->is_held || interrupt_pending() ? UNWIND_TIME_HURRIED : UNWIND_TIME;
	struct err e;

	copied.source = (struct reader){ 0 };
	input.memory = saved_pages_reader(&copied);
	input.is_code = is_code;
	input.context = &i->mappings;
	VEC_EACH(m, &i->modules) {
		const struct span vdso = span_slice(saved_pages_at(&copied, m->start), 0,
						    m->is_vdso ? m->end - m->start : 0);
		struct unwind_module module = { m->start, m->end, { .bytes = vdso } };
		if (module_open(&i->modules, m, &i->saved, &j->evidence))
			module.file =
				(struct elf_source){ .fd = m->file.fd, .size = m->file.id.size };
		ignore_result(VEC_PUSH(&input.modules, ERR_IGNORED, module));
	}
	if (!unwind_threads(&input, deadline_in(time), out, &e))
		untyped_evidence_gap(&j->evidence, what, "some stacks are not unwound: %s", e.text);
	VEC_RELEASE(&input.modules);
}

static void describe_frame(json_t *frame, const struct image *i, const struct stack_frame *f)
{
	const struct module *m = modules_at(&i->modules, f->pc - !(f->flags & FRAME_EXACT));
	/* After a stack smash, any other pc spells the process's data. */
	if (f->pc == 0 || is_code(&i->mappings, f->pc - !(f->flags & FRAME_EXACT))) {
		json_put(frame, "pc", json_address(f->pc));
		json_put_text(frame, "module", m ? m->path : NULL);
		json_put(frame, "offset", m ? json_address(f->pc - m->start) : NULL);
		json_put_text(frame, "function", m ? f->function : NULL);
	} else {
		json_put_bool(frame, "outside_code", true);
	}
	json_put(frame, "exact", f->flags & FRAME_EXACT ? json_true() : NULL);
	json_put(frame, "interrupted", f->flags & FRAME_INTERRUPTED ? json_true() : NULL);
	json_put(frame, "after_gap", f->flags & FRAME_AFTER_GAP ? json_true() : NULL);
	if (f->cycle_len > 0) {
		json_put_count(json_child(frame, "recursion"), "frames", f->cycle_len);
		json_put_count(json_child(frame, "recursion"), "times", f->cycle_count);
	}
}

/* The surveyed threads, under the ids that a core knows them by. */
static json_t *index_threads(const json_t *threads)
{
	json_t *index = json_object();
	JSON_EACH(thread, threads)
		json_object_set(index,
				path_format("%lu", json_count_or(thread, "ns_tid",
								 json_count_or(thread, "tid", 0)))
					.text,
				thread);
	return index;
}

static void describe_wait(json_t *thread, struct image *i, const struct core_thread *t,
			  const json_t *index)
{
	const struct lock_wait wait =
		lock_wait_of(i->arch, &t->registers, saved_pages_reader(&i->saved));
	if (!wait.kind || !mappings_find(&i->mappings, wait.address))
		return;
	json_t *entry = json_child(thread, "waits_for");
	json_put_text(entry, "kind", wait.kind);
	json_put(entry, "lock", json_address(wait.address));
	/* The holder's id is read from memory, so it is told only if there is such a thread. */
	json_put_from_as(entry, "holder_tid",
			 json_object_get(index, path_format("%d", wait.holder).text), "tid");
}

/* Puts the threads in the order of the core, which has the one that crashed first. */
static void describe_threads(struct job *j)
{
	struct image *i = &j->image;
	json_auto_t *index = index_threads(json_at(j->evidence.json, "threads"));
	json_auto_t *rest = json_copy(index);
	json_t *ordered = json_array();
	VEC_EACH(t, &i->notes.threads) {
		json_t *thread = json_child(index, path_format("%d", t->tid).text);
		if (!json_at(thread, "tid"))
			json_put_count(thread, "tid", (uint32_t)t->tid);
	}
	for (size_t n = 0; n < i->notes.threads.len; n++) {
		const struct path key = path_format("%d", i->notes.threads.items[n].tid);
		json_t *thread = json_object_get(index, key.text);
		json_object_del(rest, key.text);
		json_array_append(ordered, thread);
		if (n >= i->stacks.len)
			continue;
		json_put(thread, "frames", json_array());
		VEC_EACH(f, &i->stacks.items[n].frames)
			describe_frame(json_append_object(json_at(thread, "frames")), i, f);
		json_put_bool(thread, "stack_complete", !i->stacks.items[n].is_cut);
		describe_wait(thread, i, &i->notes.threads.items[n], index);
	}
	const char *key = NULL;
	json_t *thread = NULL;
	json_object_foreach(rest, key, thread)
		json_array_append(ordered, thread);
	json_put(j->evidence.json, "threads", ordered);
}

static void describe_signal(struct job *j)
{
	const struct image *i = &j->image;
	const uint64_t *slots = i->notes.threads.items[0].registers.slots;
	const struct handled_fault *fault = i->stacks.len > 0 ? &i->stacks.items[0].fault : NULL;
	json_t *signal = json_child(j->evidence.json, "signal");
	signal_describe(signal, &i->notes.signal,
			(struct fault_place){ &i->mappings, slots[i->arch->pc_slot],
					      slots[i->arch->sp_slot] });
	json_put_from(signal, "tid", json_array_get(json_at(j->evidence.json, "threads"), 0));
	if (fault && fault->signal > 0 && fault->signal < NSIG && i->notes.signal.code <= 0)
		signal_describe_handled(json_child(signal, "original"), (int)fault->signal,
					fault->has_address ? &fault->address : NULL,
					(struct fault_place){ &i->mappings, fault->pc, fault->sp });
}

void describe_stacks(struct job *j, size_t count)
{
	struct image *i = &j->image;
	if (i->arch) {
		unwind(j,
		       (struct unwind_input){ .arch = i->arch,
					      .threads = i->notes.threads.items,
					      .thread_count = MIN(count, i->notes.threads.len) },
		       "stacks", &i->stacks);
		describe_threads(j);
	}
	if (i->arch && i->notes.threads.items && i->notes.signal.number != 0)
		describe_signal(j);
	modules_describe(&i->modules, &j->evidence);
	if (!json_at(j->evidence.json, "signal"))
		return;
	struct fingerprint fingerprint_of_json(json_t *json); /* BRIDGE */
	j->fingerprint = fingerprint_of_json(j->evidence.json);
	json_put_text(j->evidence.json, "fingerprint", j->fingerprint.text);
}

void describe_profile(struct job *j, const struct profiler *p)
{
	/* Past that many, a sample of a new stack is counted under its innermost frame alone. */
	enum { DISTINCT_MAX = 8192 };
	json_t *list = json_list(json_at(j->evidence.json, "profile"), "stacks");
	json_auto_t *by_pcs = json_object();
	SCOPED(stacks) stacks = { 0 };

	if (p->threads.len > 0)
		unwind(j,
		       (struct unwind_input){ .arch = p->arch,
					      .threads = p->threads.items,
					      .thread_count = p->threads.len,
					      .sampled_stacks = p->stacks.items },
		       "profile", &stacks);
	VEC_EACH(stack, &stacks) {
		SCOPED(buf) key = { 0 };
		size_t depth = stack->frames.len;
		VEC_EACH(f, &stack->frames)
			buf_printf(&key, "%016lx", f->pc);
		if (json_array_size(list) >= DISTINCT_MAX &&
		    !json_object_get(by_pcs, buf_text(&key))) {
			depth = MIN(depth, 1);
			buf_truncate(&key, 16 * depth);
		}
		json_t *entry = json_child(by_pcs, buf_text(&key));
		json_add_count(entry, "samples", 1);
		if (json_at(entry, "frames"))
			continue;
		json_t *frames = json_list(entry, "frames");
		for (size_t n = 0; n < depth; n++)
			describe_frame(json_append_object(frames), &j->image,
				       &stack->frames.items[n]);
		json_array_append(list, entry);
	}
}
