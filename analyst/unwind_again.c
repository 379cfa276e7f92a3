#include "analyst/unwind_again.h"

#include "analysis/stack/unwinding.h"
#include "analyst/stored_core.h"
#include "analyst/symbols/debuginfod.h"
#include "base/sys/clock.h"

#define UNWIND_TIME (60 * SECOND)

/* How many steps out of a module's code were made without its unwind tables. */
static size_t count_guesses(const struct frames *frames)
{
	size_t count = 0;

	for (size_t i = 1; i < frames->len; i++)
		count += frames->items[i].guessed && frames->items[i - 1].module;
	return count;
}

static bool is_in_doubt(const struct thread *t)
{
	return t->frames.len > 0 && (!t->stack_complete.value || count_guesses(&t->frames) > 0);
}

static bool may_get_further(const struct module_files *f)
{
	const struct evidence *ev = f->evidence;
	bool has_more = f->supplied.paths->len > 0 || debuginfod_is_set() ||
			number_or(ev->capture.examiner, 0) < EXAMINER_VERSION;
	bool has_doubt = false;

	VEC_EACH(gap, &ev->gaps)
		has_more = has_more || gap->subject == GAP_STACKS;
	VEC_EACH(thread, &ev->threads)
		has_doubt = has_doubt || is_in_doubt(thread);
	return has_more && has_doubt;
}

static size_t count_runtime_frames(const struct frames *frames)
{
	size_t count = 0;

	VEC_EACH(frame, frames)
		count += frame->language != LANGUAGE_NATIVE && frame->function;
	return count;
}

/* Whether the host may have missed a runtime: its inquest was older, or it lacked a file. */
static bool may_gain_runtime(const struct module_files *f)
{
	const struct evidence *ev = f->evidence;
	bool has_gap = false;

	VEC_EACH(thread, &ev->threads)
		if (count_runtime_frames(&thread->frames) > 0)
			return false;
	VEC_EACH(gap, &ev->gaps)
		has_gap = has_gap || gap->subject == GAP_RUNTIME ||
			  (gap->subject == GAP_BINARY && f->supplied.paths->len > 0);
	return has_gap || number_or(ev->capture.examiner, 0) < EXAMINER_VERSION;
}

/* Frames that the host has found are given up only if it guessed them. */
static bool is_better(const struct frames *frames, bool is_complete, const struct thread *than)
{
	const bool has_fewer_guesses = count_guesses(frames) < count_guesses(&than->frames);

	if (count_runtime_frames(frames) != count_runtime_frames(&than->frames))
		return count_runtime_frames(frames) > count_runtime_frames(&than->frames);
	if (than->stack_complete.value && !is_complete)
		return false;
	return frames->len > than->frames.len ||
	       (has_fewer_guesses && (is_complete || frames->len == than->frames.len));
}

/* The perf map that named them was on the host. */
static void copy_jit_names(struct frames *to, const struct frames *from)
{
	VEC_EACH(frame, to)
		VEC_EACH(old, from)
			if (old->jit && !frame->module && old->pc.value == frame->pc.value) {
				frame->function = text_or(frame->function, old->function);
				frame->jit = true;
			}
}

static struct stack_start start_of(const struct stored_core *core, size_t n)
{
	const struct core_thread *noted = &core->notes.threads.items[n];

	return (struct stack_start){ core->layout.arch, &noted->registers,
				     n == 0 ? STACK_OF_FIRST_THREAD : STACK_OF_THREAD,
				     .tid = noted->tid };
}

static void unwind_thread(struct unwinding *u, const struct stack_start *start,
			  struct thread *thread)
{
	struct thread again = *thread;

	unwinding_next(u, start);
	unwinding_describe_thread(u, &again);
	if (!is_better(&again.frames, again.stack_complete.value, thread))
		return;
	copy_jit_names(&again.frames, &thread->frames);
	*thread = again;
}

/* Drops the gaps about the runtime that are at the places [first, end) of the list. */
static void drop_runtime_gaps(struct evidence *ev, size_t first, size_t end)
{
	size_t kept = 0;

	for (size_t n = 0; n < ev->gaps.len; n++)
		if (n < first || n >= end || ev->gaps.items[n].subject != GAP_RUNTIME)
			ev->gaps.items[kept++] = ev->gaps.items[n];
	ev->gaps.len = kept;
}

static void find_exception(struct unwinding *u, const struct stored_core *core, bool wants_message)
{
	struct evidence *ev = u->evidence;
	const struct stack_start first = start_of(core, 0);
	const struct exception found = unwinding_exception(u, &first);

	if (ev->exception.language == LANGUAGE_NATIVE && !ev->exception.from_stderr)
		ev->exception = found;
	ev->exception.message = wants_message ? found.message : NULL;
}

/* The evidence has the threads in the order of the notes. */
static void unwind_threads(struct unwinding *u, const struct stored_core *core, bool takes_all)
{
	for (size_t n = 0; n < MIN(u->evidence->threads.len, core->notes.threads.len); n++) {
		struct thread *thread = &u->evidence->threads.items[n];
		const struct stack_start start = start_of(core, n);
		if ((takes_all || is_in_doubt(thread)) &&
		    number_or(thread->ns_tid, thread->tid) == (uint32_t)start.tid)
			unwind_thread(u, &start, thread);
	}
}

void unwind_again(struct module_files *files, struct examiner *x)
{
	struct evidence *ev = files->evidence;
	const bool wants_message = files->reading->wants_data && !ev->exception.message;
	const bool seeks_runtime = may_gain_runtime(files), seeks_frames = may_get_further(files);
	SCOPED(stored_core) core = { 0 };

	if (!(seeks_runtime || seeks_frames || (wants_message && ev->exception.has_message)) ||
	    !stored_core_open(&core, files, ERR_IGNORED))
		return;
	if (seeks_runtime && ev->capture.core == CORE_IS_COMPLETE)
		drop_runtime_gaps(ev, 0, ev->gaps.len);
	const size_t gaps_before = ev->gaps.len;
	SCOPED(unwinding) u = { x,
				&files->process,
				ev,
				GAP_STACKS,
				{ deadline_in(UNWIND_TIME), core_memory_reader(&core.memory),
				  UNWINDING_PAGES_MAX } };
	unwinding_begin(&u, &core.notes);
	const bool gains_runtime = seeks_runtime && u.runtime.name;
	if (gains_runtime || seeks_frames)
		unwind_threads(&u, &core, gains_runtime);
	if (gains_runtime)
		ev->runtime = ev->runtime.name ? ev->runtime : u.runtime;
	if (gains_runtime && ev->tasks.len == 0)
		ev->tasks = unwinding_tasks(&u);
	if (evidence_has_death(ev) && !ev->exception.message)
		find_exception(&u, &core, wants_message);
	/* The host may have had pages that the core lacks, and then we have kept its frames. */
	if (!gains_runtime)
		drop_runtime_gaps(ev, gaps_before, ev->gaps.len);
}
