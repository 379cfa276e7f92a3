#include "analysis/sandboxed/v8/frames.h"

#include "analysis/sandboxed/runtime/jit.h"

enum { WORD = sizeof(uint64_t) };

/* How far below the frame pointer a frame has these. */
enum {
	CONTEXT = 1 *
		  WORD, /* a frame that is not a function's has its type there, as an even number */
	FUNCTION = 2 * WORD,
	BYTECODE = 4 * WORD, /* unless it is optimised */
	BYTECODE_OFFSET = 5 * WORD,
};

/* What the frame has in that slot; 0 if it has not been made that far. */
static uint64_t slot_of(const struct step *s, uint64_t slot)
{
	return step_sp(s) + slot <= jit_fp(s) ? jit_stack_word(s, jit_fp(s) - slot) : 0;
}

static bool is_code_of_frame(const struct v8_site *site, const struct step *s, uint64_t shared)
{
	return site->entry != 0 && (site->bytecode != 0 ? site->bytecode == slot_of(s, BYTECODE)
							: site->shared == shared);
}

static bool is_between_frames(const struct v8_site *site, const struct step *s)
{
	struct partial_frame frame;

	return jit_is_in_prologue(s->subject, site->entry, step_pc(s), WORD, &frame) ||
	       jit_is_in_epilogue(s->subject, step_pc(s), &frame) ||
	       (jit_stack_word(s, step_sp(s)) == jit_fp(s) &&
		jit_is_in_prologue(s->subject, site->entry, step_pc(s) - 1, WORD, &frame));
}

/*
 * Code that has no frame of its own leaves the frame pointer at its caller's. The first return
 * address on the stack then says what code that frame runs. Returns whether it has moved there.
 */
static bool leave_frameless(struct v8_walk *v, struct step *s, uint64_t shared)
{
	enum { SEARCHED = 24 * WORD };

	for (uint64_t at = step_sp(s); at < MIN(step_sp(s) + SEARCHED, jit_fp(s) - FUNCTION);
	     at += WORD) {
		const uint64_t pc = jit_stack_word(s, at);
		const struct v8_site site = v8_site_at(v->code, pc - 1);
		if (site.is_v8 && (site.entry == 0 || is_code_of_frame(&site, s, shared)) &&
		    jit_follows_call(s->subject, pc)) {
			jit_move(s, pc, at + WORD, jit_fp(s));
			return true;
		}
	}
	return false;
}

/* The interpreter stores its offset in the frame only before a call. */
static int32_t interpreted_position(const struct v8_walk *v, const struct step *s)
{
	const struct v8_build *b = v->code->functions->build;
	const uint64_t bytecode = slot_of(s, BYTECODE), stored = slot_of(s, BYTECODE_OFFSET);
	/* Both offsets count from the array's pointer. */
	const int64_t start = (int64_t)b->at[V8_BYTECODE_START] - 1;

	if (!v8_is(b, bytecode, V8_TYPE_BYTECODE) || !v8_is_integer(stored))
		return V8_NO_POSITION;
	const int32_t running =
		v->is_running && v->bytecode == bytecode
			? v8_bytecode_position(b, bytecode, (int32_t)v->bytecode_offset - start)
			: V8_NO_POSITION;
	return running != V8_NO_POSITION
		       ? running
		       : v8_bytecode_position(b, bytecode, v8_integer(stored) - start);
}

/* To deoptimise a frame, V8 makes it return to one of the calls of its deoptimiser, through r13. */
static bool is_deoptimised(const struct step *s)
{
	enum { CALL_THROUGH_R13 = 0x55ff41 };

	return !s->is_exact &&
	       memory_le(&(struct memory){ s->subject }, step_pc(s), 3) == CALL_THROUGH_R13;
}

static bool add_optimised(const struct v8_walk *v, const struct v8_site *site, struct walk *w)
{
	for (size_t n = 0; n < site->call_count; n++)
		if (!walk_add(w, v->code->calls.items[site->first_call + n],
			      (n + 1 < site->call_count ? FRAME_INLINED : 0) |
				      (w->step.is_exact ? FRAME_APPROXIMATE : 0)))
			return false;
	return true;
}

static bool add_function(const struct v8_walk *v, const struct v8_site *site, uint64_t shared,
			 struct walk *w)
{
	const struct step *s = &w->step;
	const bool has_script = v8_has_script(v->code->functions->build, shared);
	const bool is_own_code = is_code_of_frame(site, s, shared);

	if (is_own_code && site->call_count > 0 && !is_deoptimised(s))
		return add_optimised(v, site, w);
	const bool is_interpreted = site->entry == 0 && has_script;
	const int32_t position = is_interpreted			      ? interpreted_position(v, s)
				 : is_own_code && site->bytecode != 0 ? site->position
								      : V8_NO_POSITION;
	const bool is_approximate =
		has_script && (position == V8_NO_POSITION || (is_interpreted && v->is_running));
	const uint32_t place = v8_place_of(v->code->functions, shared, position);
	return place != NO_PLACE && walk_add(w, place, is_approximate ? FRAME_APPROXIMATE : 0);
}

static enum step_result return_by_fp(struct step *s)
{
	const uint64_t fp = jit_fp(s);

	if (fp < step_sp(s))
		return STEP_FAILED;
	jit_move(s, jit_stack_word(s, fp + WORD), fp + WORD + WORD, jit_stack_word(s, fp));
	return subject_has_code_at(s->subject, step_pc(s)) ? STEP_DONE : STEP_FAILED;
}

enum step_result v8_step(struct v8_walk *v, struct walk *w)
{
	const struct v8_build *b = v->code->functions->build;
	struct step *s = &w->step;
	struct v8_site site = v8_site_at(v->code, step_instruction(s));

	if (!site.is_v8)
		return STEP_UNKNOWN;
	if (s->is_exact)
		*v = (struct v8_walk){ v->code, true, jit_register(s, JIT_R12),
				       jit_register(s, JIT_R9) };
	/* The garbage collector's assembly has a small odd number there. */
	const bool has_function = v8_is_pointer(slot_of(s, CONTEXT)) &&
				  slot_of(s, CONTEXT) > UINT32_MAX / 256 &&
				  slot_of(s, FUNCTION) != 0;
	const uint64_t shared = has_function ? v8_shared_of(b, slot_of(s, FUNCTION)) : 0;
	if (shared == 0) {
		/* Other code that keeps no unwind tables is left to the native unwinder. */
		if (jit_fp(s) < step_sp(s))
			return STEP_UNKNOWN;
		if (!walk_add(w, NO_PLACE, FRAME_STANDARD))
			return STEP_FAILED;
		w->next_flags = has_function ? FRAME_AFTER_GAP : 0;
		return return_by_fp(s);
	}
	if (s->is_exact && (!is_code_of_frame(&site, s, shared) || is_between_frames(&site, s))) {
		if (!walk_add(w, NO_PLACE, FRAME_STANDARD))
			return STEP_FAILED;
		if (leave_frameless(v, s, shared))
			return STEP_DONE;
		site.shared = site.bytecode = 0;
	}
	if (!add_function(v, &site, shared, w))
		return STEP_FAILED;
	v->is_running = false;
	return return_by_fp(s);
}
