#include "collector/pipeline/profile.h"

#include "analysis/stack/own_frames.h"
#include "base/sys/clock.h"

/* Past that many, a sample of a new stack is counted under its innermost frame alone. */
enum { DISTINCT_STACKS_MAX = 8192 };

void profile_source_release(struct profile_source *s)
{
	index_release(&s->by_frames);
	VEC_RELEASE(&s->interpreted);
	VEC_RELEASE(&s->of_sample);
}

static void add_key(struct buf *key, const struct stack *stack, size_t depth)
{
	for (size_t n = 0; n < depth; n++) {
		const struct stack_frame *frame = &stack->frames.items[n];
		if (frame->language == LANGUAGE_NATIVE) {
			buf_add(key, INDEX_KEY(frame->pc));
			continue;
		}
		message_add_text(key, frame->function);
		message_add_text(key, frame->file);
		buf_add(key, INDEX_KEY(frame->line));
	}
}

/* The thread's id in its own namespace; 0 unless it is running. */
static pid_t inner_tid_if_running(const struct process *p, pid_t tid)
{
	SCOPED(buf) status = { 0 };

	return io_read_file(p->dir, path_format("task/%d/status", tid).text, 64 * KIB, &status,
			    ERR_IGNORED) &&
			       span_starts(span_field(buf_span(&status), "State:"), "R")
		       ? (pid_t)status_last(buf_span(&status), "NSpid:")
		       : 0;
}

/* A thread that has gone to sleep since the sample is no longer where it spent that time. */
static size_t read_interpreter(struct profile_source *s, const struct process *p,
			       const struct core_thread *sample)
{
	struct unwinding *u = &s->process->unwinding;
	const struct stack_start start = { s->profiler->arch, &sample->registers,
					   STACK_OF_RUNNING_THREAD,
					   .tid = inner_tid_if_running(p, sample->tid) };
	SCOPED(buf) key = { 0 };

	if (start.tid == 0 || s->interpreted.len == DISTINCT_STACKS_MAX)
		return 0;
	unwinding_renew(u);
	unwinding_next(u, &start);
	if (u->stack.is_cut || u->stack.frames.len == 0 ||
	    inner_tid_if_running(p, sample->tid) == 0)
		return 0;
	add_key(&key, &u->stack, u->stack.frames.len);
	struct frames *frames = INDEX_ENTRY(&s->by_frames, &s->interpreted, buf_span(&key));
	if (frames && !frames->is_known)
		*frames = unwinding_frames(u, SIZE_MAX);
	return frames ? (size_t)(frames - s->interpreted.items) + 1 : 0;
}

void profile_read_interpreter(struct profile_source *s, const struct process *p)
{
	/* If we fall behind, the samples that have waited for longer keep their native stacks. */
	const uint64_t deadline = deadline_in(10 * MILLISECOND);

	while (s->of_sample.len < s->profiler->threads.len) {
		const struct core_thread *sample = &s->profiler->threads.items[s->of_sample.len];
		const size_t found = deadline_passed(deadline) ? 0 : read_interpreter(s, p, sample);
		if (!VEC_PUSH(&s->of_sample, ERR_IGNORED, found))
			return;
	}
}

/* How many native frames go on top of the Python ones: none, unless an extension was at work. */
static size_t extension_depth(const struct stack *stack, const struct frames *native)
{
	bool has_extension = false;

	for (size_t n = 0; n < native->len; n++) {
		if (span_starts(stack->frames.items[n].function, "_PyEval_EvalFrameDefault"))
			return has_extension ? n : 0;
		has_extension = has_extension || frame_is_own(native, n);
	}
	return 0;
}

static void add_interpreted(struct evidence *ev, struct frames *frames, const struct frames *more)
{
	VEC_EACH(frame, more) {
		struct frame copy = *frame;
		copy.function = evidence_text(ev, frame->function);
		copy.file = evidence_text(ev, frame->file);
		LIST_PUSH(&ev->arena, frames, copy);
	}
}

static size_t native_depth(const struct unwinding *u, bool is_interpreted)
{
	SCOPED(evidence) scratch = { 0 };
	struct unwinding copy = *u;

	if (!is_interpreted)
		return u->stack.frames.len;
	copy.evidence = &scratch;
	const struct frames native = unwinding_frames(&copy, SIZE_MAX);
	return extension_depth(&u->stack, &native);
}

static void count_sample(struct index *by_frames, const struct unwinding *u,
			 const struct profile_source *s, size_t interpreted)
{
	struct evidence *ev = u->evidence;
	struct profile *profile = &ev->profile;
	size_t depth = native_depth(u, interpreted > 0), place = 0;
	SCOPED(buf) key = { 0 };

	buf_add(&key, INDEX_KEY(interpreted));
	add_key(&key, &u->stack, depth);
	if (profile->stacks.len >= DISTINCT_STACKS_MAX &&
	    !index_find(by_frames, buf_span(&key), &place)) {
		depth = MIN(depth, 1);
		buf_truncate(&key, sizeof interpreted);
		add_key(&key, &u->stack, depth);
	}
	if (key.failed || !index_add(by_frames, buf_span(&key), &place))
		return;
	if (place == profile->stacks.len) {
		struct frames frames = unwinding_frames(u, depth);
		if (interpreted > 0)
			add_interpreted(ev, &frames, &s->interpreted.items[interpreted - 1]);
		LIST_PUSH(&ev->arena, &profile->stacks, (struct sampled_stack){ .frames = frames });
	}
	if (place < profile->stacks.len)
		profile->stacks.items[place].samples++;
}

void profile_examine(struct examination *x, const struct profile_source *s)
{
	const struct profiler *p = s->profiler;
	struct evidence *ev = x->evidence;
	SCOPED(unwinding) u = { 0 };
	SCOPED(index) by_frames = { 0 };

	ev->profile.stacks.is_known = true;
	if (p->threads.len == 0)
		return;
	x->process.arch = p->arch;
	/* Compiled code is described in memory, which the process still has if we kept no core. */
	if (!x->image->saved.source.read && s->process->memory.mem > 0)
		x->image->saved.source = live_memory_reader(&s->process->memory);
	examination_unwind(x, GAP_PROFILE, &u);
	for (size_t n = 0; n < p->threads.len && !ev->arena.failed; n++) {
		unwinding_next(&u, &(struct stack_start){ p->arch, &p->threads.items[n].registers,
							  STACK_OF_SAMPLE, p->stacks.items[n] });
		count_sample(&by_frames, &u, s, n < s->of_sample.len ? s->of_sample.items[n] : 0);
	}
}
