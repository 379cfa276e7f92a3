#include "analysis/stack/unwinding.h"

#include "base/sys/clock.h"

void unwinding_release(struct unwinding *u)
{
	stack_release(&u->stack);
	index_release(&u->by_inner_tid);
	VEC_RELEASE(&u->tids);
}

static const char *text_of(const struct unwinding *u, struct span text)
{
	return arena_text(&u->evidence->arena, text);
}

static void note_failure(struct unwinding *u, const struct err *e)
{
	u->has_failed = true;
	evidence_gap(u->evidence, u->subject, "some stacks are not unwound: %s", e->text);
}

static void note_gaps(struct unwinding *u, struct span lines)
{
	while (lines.len > 0) {
		const struct span line = span_cut(&lines, '\n');
		evidence_gap(u->evidence, GAP_RUNTIME, "%.*s", SPAN_ARG(line));
	}
	if (TAKE(u->budget.ran_out_of_pages))
		evidence_gap(u->evidence, u->subject,
			     "some stacks are cut short: they span more memory than we read for "
			     "unwinding");
}

static void load_process(struct unwinding *u)
{
	struct err e;

	if (!examiner_load_process(u->examiner, u->process, &u->budget, &e))
		note_failure(u, &e);
}

/* The runtime's reader may have used up the time, so the native stacks get some of their own. */
static void give_up_runtime(struct unwinding *u, const struct err *why)
{
	u->reads_runtimes = false;
	u->budget.deadline = MAX(u->budget.deadline, deadline_in(u->time_ns / 4));
	if (u->runtime.name)
		evidence_gap(u->evidence, GAP_RUNTIME, "some of %s's frames are not read: %s",
			     u->runtime.name, why->text);
	else
		evidence_gap(u->evidence, GAP_RUNTIME, "we could not tell whether it has one: %s",
			     why->text);
	load_process(u);
}

/* An id from the process's memory is given only if there is such a thread. */
static struct number tid_of(const struct unwinding *u, uint64_t inner_tid)
{
	size_t place = 0;

	return inner_tid != 0 && index_find(&u->by_inner_tid, INDEX_KEY(inner_tid), &place)
		       ? number_of(u->tids.items[place])
		       : (struct number){ 0 };
}

static void index_threads(struct unwinding *u)
{
	VEC_EACH(thread, &u->evidence->threads) {
		const uint64_t inner_tid = number_or(thread->ns_tid, thread->tid);
		uint64_t *tid = INDEX_ENTRY(&u->by_inner_tid, &u->tids, INDEX_KEY(inner_tid));
		if (tid)
			*tid = thread->tid;
	}
}

void unwinding_open_runtime(struct unwinding *u, const struct core_notes *notes)
{
	SCOPED(found_runtime) found = { 0 };
	const struct heap_counters *heap = &found.heap;
	struct err e;

	if (u->has_failed)
		return;
	if (!examiner_open_runtime(u->examiner, notes, &u->budget, &found, &e)) {
		give_up_runtime(u, &e);
		return;
	}
	u->reads_runtimes = true;
	note_gaps(u, found.gaps);
	if (found.name.len > 0)
		index_threads(u);
	u->runtime = (struct runtime_info){ found.language,
					    text_of(u, found.name),
					    text_of(u, found.version),
					    tid_of(u, found.gil_holder_tid),
					    number_if(heap->is_known, heap->gc_ns),
					    number_if(heap->is_known, heap->collections),
					    number_if(heap->is_known, heap->used_bytes),
					    number_if(heap->is_known, heap->max_bytes),
					    text_of(u, found.program_version) };
}

void unwinding_begin(struct unwinding *u, const struct core_notes *notes)
{
	u->time_ns = subtract_capped(u->budget.deadline, clock_now());
	load_process(u);
	unwinding_open_runtime(u, notes);
}

void unwinding_renew(struct unwinding *u)
{
	u->budget.deadline = deadline_in(u->time_ns);
	u->budget.pages_left = UNWINDING_PAGES_MAX;
}

static bool try_unwind(struct unwinding *u, const struct stack_start *start, struct err *e)
{
	return u->has_failed || examiner_unwind(u->examiner, start, &u->budget, &u->stack, e);
}

void unwinding_next(struct unwinding *u, const struct stack_start *start)
{
	struct err e;
	bool is_done = try_unwind(u, start, &e);

	if (!is_done && u->reads_runtimes && u->runtime.name) {
		give_up_runtime(u, &e);
		is_done = try_unwind(u, start, &e);
	}
	if (!is_done)
		note_failure(u, &e);
	if (u->has_failed)
		stack_set_to_pc(&u->stack, start->arch, start->registers);
	note_gaps(u, u->stack.gaps);
}

static struct frame frame_of(const struct unwinding *u, const struct stack_frame *f)
{
	const uint64_t instruction = f->pc - !(f->flags & FRAME_EXACT);
	const struct examined_module *m = examined_module_at(u->process, instruction);
	struct frame frame = {
		.language = f->language,
		.exact = f->flags & FRAME_EXACT,
		.interrupted = f->flags & FRAME_INTERRUPTED,
		.after_gap = f->flags & FRAME_AFTER_GAP,
		.guessed = f->flags & FRAME_GUESSED,
		.approximate = f->flags & FRAME_APPROXIMATE,
		.inlined = f->flags & FRAME_INLINED,
		.standard = f->flags & FRAME_STANDARD,
		/* After a stack smash, a pc that is not in code spells the process's data. */
		.outside_code = f->pc != 0 && !examined_code_at(u->process, instruction),
		.recursion = { number_if(f->cycle_len > 0, f->cycle_len),
			       number_if(f->cycle_len > 0, f->cycle_count) },
	};

	if (f->language != LANGUAGE_NATIVE) {
		frame.function = text_of(u, f->function);
		frame.file = text_of(u, f->file);
		frame.line = number_if(f->line > 0, f->line);
	}
	if (frame.outside_code || (f->language != LANGUAGE_NATIVE && f->pc == 0))
		return frame;
	frame.pc = address_of(f->pc);
	if (m) {
		frame.module = text_of(u, span_of(m->path));
		frame.offset = address_of(f->pc - m->start);
		frame.function = frame.function ? frame.function : text_of(u, f->function);
	}
	return frame;
}

struct frames unwinding_frames(const struct unwinding *u, size_t depth)
{
	const size_t len = MIN(depth, u->stack.frames.len);
	struct frame *frames = arena_alloc(&u->evidence->arena, len, sizeof *frames);

	if (!frames)
		return (struct frames){ 0 };
	for (size_t n = 0; n < len; n++)
		frames[n] = frame_of(u, &u->stack.frames.items[n]);
	return (struct frames){ frames, len, len, true };
}

static struct wait wait_of(const struct unwinding *u, const struct stack_wait *wait)
{
	return (struct wait){ wait->kind, (struct address){ wait->lock != 0, wait->lock },
			      tid_of(u, wait->holder_tid), text_of(u, wait->type),
			      wait->holder_tid == HOLDER_HAS_ENDED };
}

void unwinding_describe_thread(const struct unwinding *u, struct thread *thread)
{
	thread->frames = unwinding_frames(u, SIZE_MAX);
	thread->stack_complete = flag_of(!u->stack.is_cut);
	thread->runtime_name = text_of(u, u->stack.name);
	thread->runtime_state = text_of(u, u->stack.state);
	if (u->stack.wait.kind != WAIT_NONE && thread->waits_for.kind == WAIT_NONE)
		thread->waits_for = wait_of(u, &u->stack.wait);
}

static struct frames frames_of(const struct unwinding *u, struct span stack)
{
	struct frames frames = { .is_known = true };

	for (struct cursor c = cursor_at(stack, 0);
	     c.rest.len > 0 && frames.len < STACK_FRAMES_MAX;) {
		const struct stack_frame frame = answer_take_stack_frame(&c);
		if (c.overrun || !LIST_PUSH(&u->evidence->arena, &frames, frame_of(u, &frame)))
			break;
	}
	return frames;
}

static struct tasks_info tasks_of(const struct unwinding *u, const struct found_tasks *found)
{
	/* evidence.json repeats the frames for each task, and must stay of a size that we can read.
	 */
	enum { ALL_FRAMES_MAX = 1 << 16, FRAMES_PAST_LIMIT = 8 };
	struct arena *arena = &u->evidence->arena;
	struct frames *stacks = arena_alloc(arena, found->stacks.len, sizeof *stacks);
	struct tasks_info tasks = { 0 };
	size_t all_frames = 0;

	for (size_t n = 0; stacks && n < found->stacks.len; n++)
		stacks[n] = frames_of(u, found->stacks.items[n].frames);
	for (size_t n = 0; stacks && n < found->tasks.len; n++) {
		const struct task_entry *t = &found->tasks.items[n];
		struct frames frames = stacks[t->stack];
		if (all_frames > ALL_FRAMES_MAX)
			frames.len = MIN(frames.len, FRAMES_PAST_LIMIT);
		all_frames += frames.len;
		const bool is_whole = t->is_whole && !found->stacks.items[t->stack].is_cut &&
				      frames.len == stacks[t->stack].len;
		struct task task = { t->id,
				     t->count,
				     text_of(u, t->state),
				     tid_of(u, t->tid),
				     frames,
				     flag_of(is_whole),
				     .waits_for = wait_of(u, &t->wait),
				     .switches = t->switches };
		if (t->creator.pc != 0)
			task.created_by = frame_of(u, &t->creator);
		LIST_PUSH(arena, &tasks, task);
	}
	return tasks;
}

struct tasks_info unwinding_tasks(struct unwinding *u)
{
	SCOPED(found_tasks) found = { 0 };
	struct err e;

	if (u->has_failed || !u->reads_runtimes || !u->runtime.name)
		return (struct tasks_info){ 0 };
	if (!examiner_list_tasks(u->examiner, &u->budget, &found, &e)) {
		give_up_runtime(u, &e);
		return (struct tasks_info){ 0 };
	}
	note_gaps(u, found.gaps);
	return tasks_of(u, &found);
}

struct exception unwinding_exception(struct unwinding *u, const struct stack_start *start)
{
	SCOPED(found_exception) found = { 0 };
	struct err e;

	if (u->has_failed || !u->reads_runtimes)
		return (struct exception){ 0 };
	if (!examiner_find_exception(u->examiner, start, &u->budget, &found, &e)) {
		give_up_runtime(u, &e);
		return (struct exception){ 0 };
	}
	note_gaps(u, found.gaps);
	return (struct exception){
		.language = found.language,
		.type = text_of(u, found.type),
		.function = text_of(u, found.place.function),
		.file = text_of(u, found.place.file),
		.line = number_if(found.place.line > 0, found.place.line),
		.column = number_if(found.column > 0, found.column),
		.task = number_if(found.task_id > 0, found.task_id),
		.heuristic = found.place_is_heuristic,
		.has_message = found.message.len > 0,
		.message = text_of(u, found.message),
		.message_heuristic = found.message_is_heuristic && found.message.len > 0,
	};
}
