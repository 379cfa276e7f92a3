#include "analysis/sandboxed/unwind.h"

#include "analysis/sandboxed/protocol.h"
#include "analysis/sandboxed/step.h"

enum { DEPTH_MAX_FIRST = 1 << 19, DEPTH_MAX = 1 << 14, SIGNAL_FRAMES_MAX = 16 };
enum { CYCLE_LEN_MAX = 32, CYCLE_COUNT_MIN = 5 };
#define SCAN_MAX (64 * KIB)

struct unwound_frame {
	uint64_t pc;
	uint8_t flags; /* of enum frame_flag */
};

struct unwinder {
	struct step step;
	enum stack_source source;
	uint64_t top_address;
	struct span top;
	VEC(struct unwound_frame) frames;
	uint8_t next_flags;
	size_t signal_frames;
	struct handled_fault fault;
};

static void unwinder_release(struct unwinder *u)
{
	VEC_RELEASE(&u->frames);
}

/* Most stacks end within the top that came with the question, and need no page. */
static bool read_stack(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	struct unwinder *u = context;

	if (address >= u->top_address &&
	    span_slice(u->top, address - u->top_address, len).len == len)
		return reader_read(reader_of_span(&u->top), address - u->top_address, into, len, e);
	return u->source == STACK_OF_SAMPLE
		       ? err_set(e, ENODATA, "that address was not sampled")
		       : reader_read(pages_reader(&u->step.subject->pages), address, into, len, e);
}

static bool add_frame(struct unwinder *u)
{
	const size_t depth_max = u->source == STACK_OF_FIRST_THREAD ? DEPTH_MAX_FIRST : DEPTH_MAX;
	const uint8_t flags = TAKE(u->next_flags) | (u->step.is_exact ? FRAME_EXACT : 0);

	return u->frames.len < depth_max &&
	       VEC_PUSH(&u->frames, ERR_IGNORED,
			(struct unwound_frame){ step_pc(&u->step), flags });
}

/* If `slot` is the start of a signal frame, goes on from the code that the signal interrupted. */
static bool follow_signal_frame(struct unwinder *u, uint64_t slot)
{
	struct step *s = &u->step;
	uint8_t bytes[SIGNAL_FRAME_SIZE];
	struct signal_frame frame;

	if (u->signal_frames == SIGNAL_FRAMES_MAX ||
	    !reader_read(s->stack, slot, bytes, sizeof bytes, ERR_IGNORED) ||
	    !s->subject->arch->read_signal_frame(SPAN_OF_ARRAY(bytes), &frame))
		return false;
	u->signal_frames++;
	u->next_flags = FRAME_INTERRUPTED;
	s->registers = frame.interrupted;
	s->is_exact = true;
	if (frame.fault)
		u->fault = (struct handled_fault){ frame.fault, frame.has_address, frame.address,
						   step_pc(s), step_sp(s) };
	return true;
}

/* Where a stack cannot be followed, a signal frame further up can still be found by its shape. */
static bool scan_for_signal_frame(struct unwinder *u, uint64_t sp)
{
	const struct subject *subject = u->step.subject;
	uint64_t word = 0;

	for (uint64_t at = sp;
	     at - sp < SCAN_MAX && reader_le(u->step.stack, at, subject->arch->word, &word);
	     at += subject->arch->word)
		if (subject_has_code_at(subject, word) && follow_signal_frame(u, at)) {
			u->next_flags |= FRAME_AFTER_GAP;
			return true;
		}
	return false;
}

/* After a call to nowhere, the return address is still on top of the stack. */
static enum step_result step_over_wild_pc(struct step *s)
{
	const struct arch *arch = s->subject->arch;
	uint64_t caller = 0;

	if (!s->is_exact || !reader_le(s->stack, step_sp(s), arch->word, &caller) ||
	    !subject_has_code_at(s->subject, caller))
		return STEP_FAILED;
	s->registers.slots[arch->pc_slot] = caller;
	s->registers.slots[arch->sp_slot] += arch->word;
	s->is_exact = false;
	return STEP_DONE;
}

static enum step_result step_to_caller(struct unwinder *u)
{
	struct step *s = &u->step;

	if (!subject_has_code_at(s->subject, step_instruction(s)))
		return step_over_wild_pc(s);
	/* One that is written in C has tables like any function's, and no caller all the same. */
	if (span_is(buf_span(&subject_function_at(s->subject, step_instruction(s))->name),
		    "_start"))
		return STEP_OUTERMOST;
	const enum step_result result = step_by_tables(s);
	if (result != STEP_UNKNOWN)
		return result;
	u->next_flags = FRAME_GUESSED;
	return step_by_guess(s);
}

/* A caller's frame lies above its callee's, unless the callee has switched stacks. */
static bool is_plausible(const struct step *s, uint64_t callee_sp)
{
	return step_pc(s) != 0 &&
	       (step_sp(s) > callee_sp || subject_has_code_at(s->subject, step_pc(s)));
}

/* Returns whether it has reached the thread's first function. */
static bool unwind(struct unwinder *u)
{
	struct step *s = &u->step;

	while (add_frame(u)) {
		const uint64_t sp = step_sp(s);
		const enum step_result result = step_to_caller(u);
		if (result == STEP_OUTERMOST)
			return true;
		if (result == STEP_DONE && is_plausible(s, sp))
			follow_signal_frame(u, step_sp(s) - s->subject->arch->word);
		else if (!scan_for_signal_frame(u, sp))
			return false;
	}
	return false;
}

/* So many frames, which occur so many times in a row. */
struct cycle {
	size_t len, count;
};

/* The recursion that starts at frame `at`; all zeros if none does. */
static struct cycle find_cycle(const struct unwinder *u, size_t at)
{
	const struct unwound_frame *frames = u->frames.items + at;
	const size_t left = u->frames.len - at;

	for (size_t len = 1; len <= CYCLE_LEN_MAX; len++) {
		size_t same = 0;
		while (len + same < left && frames[same].pc == frames[len + same].pc)
			same++;
		if (same / len + 1 >= CYCLE_COUNT_MIN)
			return (struct cycle){ len, same / len + 1 };
	}
	return (struct cycle){ 0 };
}

static void format_frame(struct unwinder *u, const struct unwound_frame *f, struct cycle cycle,
			 struct buf *out)
{
	buf_add_le(out, f->pc, 8);
	buf_add_byte(out, f->flags);
	buf_add_le(out, cycle.len, 4);
	buf_add_le(out, cycle.count, 4);
	message_add_text(out, buf_span(&subject_function_at(u->step.subject,
							    f->pc - !(f->flags & FRAME_EXACT))
						->name));
}

/* Adds the frames, with each recursion folded into one turn of it. Returns whether all fit. */
static bool format_frames(struct unwinder *u, struct buf *out)
{
	size_t at = 0;

	for (size_t count = 0; at < u->frames.len && count + CYCLE_LEN_MAX <= STACK_FRAMES_MAX;) {
		const struct cycle cycle = find_cycle(u, at);
		for (size_t i = 0; i < MAX(cycle.len, 1); i++, count++)
			format_frame(u, &u->frames.items[at + i],
				     i == 0 ? cycle : (struct cycle){ 0 }, out);
		at += MAX(cycle.len * cycle.count, 1);
	}
	return at == u->frames.len && !out->failed;
}

void unwind_answer(struct subject *subject, struct cursor question, struct buf *answer)
{
	SCOPED(unwinder) u = { .source = (enum stack_source)cursor_le(&question, 1) };
	SCOPED(buf) frames = { 0 };

	u.step = (struct step){ subject, { read_stack, &u }, .is_exact = true };
	for (size_t i = 0; i < subject->arch->register_count; i++)
		u.step.registers.slots[i] = cursor_le(&question, 8);
	u.top_address = step_sp(&u.step);
	u.top = question.rest;
	const bool is_whole = unwind(&u);

	buf_add_byte(answer, !format_frames(&u, &frames) || !is_whole);
	buf_add_byte(answer, (uint8_t)u.fault.signal);
	buf_add_byte(answer, u.fault.has_address);
	buf_add_le(answer, u.fault.address, 8);
	buf_add_le(answer, u.fault.pc, 8);
	buf_add_le(answer, u.fault.sp, 8);
	buf_add(answer, buf_span(&frames));
	answer->failed = answer->failed || frames.failed;
}
