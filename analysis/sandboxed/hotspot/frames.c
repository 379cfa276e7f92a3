#include "analysis/sandboxed/hotspot/frames.h"

#include "analysis/sandboxed/runtime/jit.h"

enum { WORD = sizeof(uint64_t) };

/* How far below the frame pointer an interpreted frame has these. */
enum {
	CALLER_SP = 1 * WORD,
	SP_AT_CALL = 2 * WORD, /* 0 unless it is calling Java */
	METHOD = 3 * WORD,
	BYTECODE_POINTER = 8 * WORD,
	FIXED_PART = 9 * WORD,
};

static enum step_result return_by_fp(struct step *s, uint64_t caller_sp)
{
	const uint64_t fp = jit_fp(s);

	if (fp < step_sp(s) || caller_sp <= fp)
		return STEP_FAILED;
	jit_move(s, jit_stack_word(s, fp + WORD), caller_sp, jit_stack_word(s, fp));
	return STEP_DONE;
}

static bool returns_to_compiled(struct jvm_walk *j, uint64_t pc)
{
	const struct jvm_site site = jvm_site_at(j->code, pc);

	return site.is_recorded || site.is_stand_in;
}

/*
 * As a method begins or ends, the frame pointer is its caller's. If that is compiled, the pointer
 * may well be of an interpreted frame further out. The return address is then close at hand.
 */
static bool may_have_compiled_caller(struct jvm_walk *j, const struct step *s)
{
	enum { SEARCHED = 16 * WORD };
	const uint64_t end = MIN(step_sp(s) + SEARCHED, jit_fp(s) - FIXED_PART);

	for (uint64_t at = step_sp(s); at < end; at += WORD)
		if (returns_to_compiled(j, jit_stack_word(s, at)))
			return true;
	return returns_to_compiled(j, jit_register(s, JIT_RAX)) ||
	       returns_to_compiled(j, jit_register(s, JIT_R13));
}

/* While it runs, the interpreter keeps the bytecode pointer in r13, and stores it only to call. */
static enum step_result step_interpreted(struct jvm_walk *j, struct walk *w)
{
	const struct jvm_layout *l = j->code->methods->layout;
	struct step *s = &w->step;
	const uint64_t fp = jit_fp(s), method = jit_stack_word(s, fp - METHOD);
	const bool is_calling = j->is_at_safepoint || jit_stack_word(s, fp - SP_AT_CALL) != 0;
	const uint32_t index = jvm_bytecode_index(
		l, method,
		is_calling ? jit_stack_word(s, fp - BYTECODE_POINTER) : jit_register(s, JIT_R13));

	if (!j->is_at_safepoint && fp - step_sp(s) < FIXED_PART)
		return return_by_fp(s, fp == step_sp(s) ? jit_register(s, JIT_R13)
							: jit_stack_word(s, fp - CALLER_SP));
	if (fp < step_sp(s) || (!j->is_at_safepoint && (is_calling || index == JVM_NO_BYTECODE) &&
				may_have_compiled_caller(j, s)))
		return STEP_FAILED;
	const uint32_t place = jvm_place_of(j->code->methods, method, index);
	return place != NO_PLACE && walk_add(w, place, 0)
		       ? return_by_fp(s, jit_stack_word(s, fp - CALLER_SP))
		       : STEP_FAILED;
}

static struct partial_frame whole_frame(const struct jvm_site *site)
{
	return (struct partial_frame){ site->frame_size - WORD, true };
}

/* Before its entry, a method only checks the class of its receiver. */
static struct partial_frame frame_at_any_instruction(const struct jvm_site *site,
						     const struct step *s)
{
	const uint64_t pc = step_pc(s), full = whole_frame(site).depth;
	struct partial_frame frame = { 0 };

	return pc <= site->entry || jit_is_in_prologue(s->subject, site->entry, pc, full, &frame) ||
			       jit_is_in_prologue(s->subject, site->loop_entry, pc, full, &frame) ||
			       jit_is_in_epilogue(s->subject, pc, &frame)
		       ? frame
		       : whole_frame(site);
}

static enum step_result step_compiled(struct jvm_walk *j, struct jvm_site site, struct walk *w)
{
	struct step *s = &w->step;

	if (site.is_stand_in)
		site = jvm_site_at(j->code, jit_stack_word(s, step_sp(s) + site.true_pc_offset));
	const bool is_approximate = site.kind != JVM_NATIVE_WRAPPER && !site.is_recorded;
	if (site.call_count == 0 || site.frame_size == 0 || (is_approximate && j->is_at_safepoint))
		return STEP_FAILED;
	for (size_t n = 0; n < site.call_count; n++)
		if (!walk_add(w, j->code->calls.items[site.first_call + n],
			      (n + 1 < site.call_count ? FRAME_INLINED : 0) |
				      (is_approximate ? FRAME_APPROXIMATE : 0)))
			return STEP_FAILED;
	jit_leave(s, s->is_exact ? frame_at_any_instruction(&site, s) : whole_frame(&site));
	return STEP_DONE;
}

/* An adapter may have moved the sp, on which only an interpreted caller does not depend. */
static bool may_return_to(struct jvm_walk *j, const struct jvm_site *stub, const struct step *s,
			  uint64_t slot)
{
	const uint64_t pc = jit_stack_word(s, slot);
	const struct jvm_site caller = jvm_site_at(j->code, pc);

	return caller.kind == JVM_INTERPRETED ||
	       (stub->kind != JVM_ADAPTER && caller.kind != JVM_NO_CODE &&
		(caller.is_stand_in || jit_follows_call(s->subject, pc)));
}

/* A stub has no frame, or keeps a frame pointer; a few have a frame of a known size. */
static enum step_result step_stub(struct jvm_walk *j, const struct jvm_site *site, struct walk *w)
{
	enum { FRAME_SIZE_MAX = 1 << 13 };
	struct step *s = &w->step;
	const uint64_t sp = step_sp(s), fp = jit_fp(s);

	if (s->is_exact && !walk_add(w, NO_PLACE, FRAME_STANDARD))
		return STEP_FAILED;
	const bool is_whole = !s->is_exact && site->frame_size > 0;
	if (!is_whole && j->is_at_safepoint)
		return STEP_FAILED;
	if (is_whole)
		jit_leave(s, whole_frame(site));
	else if (s->is_exact && may_return_to(j, site, s, sp))
		jit_leave(s, (struct partial_frame){ 0 });
	else if (s->is_exact && jit_stack_word(s, sp) == fp && may_return_to(j, site, s, sp + WORD))
		jit_leave(s, (struct partial_frame){ WORD });
	else if (site->kind == JVM_STUB && fp - sp < FRAME_SIZE_MAX &&
		 jit_follows_call(s->subject, jit_stack_word(s, fp + WORD)) &&
		 may_return_to(j, site, s, fp + WORD))
		return return_by_fp(s, fp + WORD + WORD);
	else
		return STEP_FAILED;
	return STEP_DONE;
}

/* The JVM has called Java here. The frame points to its note of the Java frames further out. */
static enum step_result step_call_stub(struct jvm_walk *j, struct step *s)
{
	enum { CALL_WRAPPER = 6 * WORD };

	j->anchor = jit_stack_word(s, jit_fp(s) - CALL_WRAPPER) +
		    j->code->methods->layout->at[JVM_CALL_WRAPPER_ANCHOR];
	return return_by_fp(s, jit_fp(s) + WORD + WORD);
}

/* An anchor that has no pc is at the latest call, whose return address is just below its sp. */
static bool move_to_anchor(struct jvm_walk *j, struct step *s, bool is_in_java)
{
	const struct jvm_layout *l = j->code->methods->layout;
	struct memory m = { l->subject };
	const uint64_t anchor = TAKE(j->anchor);
	const uint64_t sp = memory_u64(&m, anchor + l->at[JVM_ANCHOR_SP]);
	const uint64_t fp = memory_u64(&m, anchor + l->at[JVM_ANCHOR_FP]);
	uint64_t pc = memory_u64(&m, anchor + l->at[JVM_ANCHOR_PC]);

	if (pc == 0)
		pc = is_in_java ? step_pc(s) : jit_stack_word(s, sp - WORD);
	if (sp == 0 || (is_in_java && sp < step_sp(s)) || !jvm_is_in_code_cache(j->code, pc))
		return false;
	jit_move(s, pc, sp, fp != 0 ? fp : jit_fp(s));
	j->is_at_safepoint = true;
	return true;
}

enum step_result jvm_step(struct jvm_walk *j, struct walk *w)
{
	struct step *s = &w->step;

	if (!jvm_is_in_code_cache(j->code, step_pc(s)))
		return TAKE(j->is_at_safepoint) && !s->is_exact ? STEP_FAILED : STEP_UNKNOWN;
	j->is_at_safepoint = j->is_at_safepoint && !s->is_exact;
	if (j->anchor != 0 && w->source != STACK_OF_SAMPLE)
		move_to_anchor(j, s, true);
	if (step_pc(s) == j->code->call_stub_return) {
		j->is_at_safepoint = false;
		return step_call_stub(j, s);
	}
	const struct jvm_site site = jvm_site_at(j->code, step_pc(s));
	if (site.kind == JVM_STUB || site.kind == JVM_ADAPTER)
		return step_stub(j, &site, w);
	const enum step_result result =
		site.kind == JVM_INTERPRETED ? step_interpreted(j, w) : step_compiled(j, site, w);
	j->is_at_safepoint = result == STEP_DONE;
	return result;
}

bool jvm_resume(struct jvm_walk *j, struct walk *w)
{
	return j->anchor != 0 && w->source != STACK_OF_SAMPLE && move_to_anchor(j, &w->step, false);
}
