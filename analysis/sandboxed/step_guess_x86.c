#include "analysis/sandboxed/step.h"

enum { VISITS_MAX = 2048, BRANCHES_MAX = 128 };

/* One way through a function. Offsets count from the stack pointer where the way began. */
struct way {
	uint64_t address;
	int64_t sp;
	int64_t saved_fp; /* where the caller's frame pointer was pushed or popped */
	bool has_saved_fp;
};

struct search {
	const struct subject *subject;
	uint64_t goal;		       /* 0 for any return */
	uint64_t seen[2 * VISITS_MAX]; /* a hash set of addresses */
	size_t visits;
	struct way branches[BRANCHES_MAX];
	size_t branch_count;
};

static bool is_first_visit(struct search *s, uint64_t address)
{
	size_t at = address % ARRAY_LEN(s->seen);

	while (s->seen[at] != 0 && s->seen[at] != address)
		at = (at + 1) % ARRAY_LEN(s->seen);
	if (s->seen[at] == address || s->visits == VISITS_MAX)
		return false;
	s->seen[at] = address;
	s->visits++;
	return true;
}

/* Follows one way until it reaches the goal, or cannot be followed. */
static bool follow(struct search *s, struct way *w)
{
	struct instruction in;

	while (w->address != s->goal) {
		if (!is_first_visit(s, w->address) ||
		    !instruction_decode(subject_code_at(s->subject, w->address), &in) ||
		    in.stack.is_unknown || in.flow == FLOW_TRAP || in.flow == FLOW_INDIRECT_JUMP)
			return false;
		if (in.flow == FLOW_RETURN)
			return s->goal == 0;
		if (in.stack.moves_fp && (s->goal == 0) == (in.stack.change > 0)) {
			w->saved_fp = w->sp + MIN(in.stack.change, 0);
			w->has_saved_fp = true;
		}
		w->sp += in.stack.change;
		w->address = in.target;
		if (in.flow == FLOW_BRANCH && s->branch_count < BRANCHES_MAX)
			s->branches[s->branch_count++] = *w;
		w->address = in.flow == FLOW_JUMP ? in.target : in.next;
	}
	return s->goal != 0;
}

static bool find_way(const struct subject *subject, uint64_t from, uint64_t goal, struct way *out)
{
	SCOPED_FREE struct search *s = calloc(1, sizeof *s);

	if (!s)
		return false;
	s->subject = subject;
	s->goal = goal;
	s->branches[s->branch_count++] = (struct way){ from };
	while (s->branch_count > 0) {
		*out = s->branches[--s->branch_count];
		if (follow(s, out))
			return true;
	}
	return false;
}

/* Code that is in no file cannot be checked. A signal handler returns to no call. */
static bool may_be_return_address(const struct step *s, uint64_t slot, uint64_t address)
{
	struct signal_frame frame;
	struct instruction in;

	if (!subject_has_code_at(s->subject, address))
		return false;
	if (subject_code_at(s->subject, address - 1).bytes.len == 0)
		return true;
	for (uint64_t len = 2; len <= INSTRUCTION_LEN_MAX; len++)
		if (instruction_decode(subject_code_at(s->subject, address - len), &in) &&
		    in.next == address && (in.flow == FLOW_CALL || in.flow == FLOW_INDIRECT_CALL))
			return true;
	return step_read_signal_frame(s, slot, &frame);
}

/* `slot` has the return address. `saved_fp` may be 0. */
static bool return_through(struct step *s, uint64_t slot, uint64_t saved_fp)
{
	const struct arch *arch = s->subject->arch;
	uint64_t *slots = s->registers.slots, address = 0;

	if (slot < step_sp(s) || !reader_le(s->stack, slot, arch->word, &address) ||
	    !may_be_return_address(s, slot, address))
		return false;
	/* A frame pointer just below the return address is this frame's, however it was saved. */
	if (slots[arch->fp_slot] == slot - arch->word)
		saved_fp = slots[arch->fp_slot];
	if (saved_fp >= step_sp(s))
		ignore_result(reader_le(s->stack, saved_fp, arch->word, &slots[arch->fp_slot]));
	slots[arch->pc_slot] = address;
	slots[arch->sp_slot] = slot + arch->word;
	s->is_exact = false;
	return true;
}

/*
 * Go turns a fault into a call, whose return address is the faulting instruction. That is believed
 * if the chain of frame pointers goes on to a true return address.
 */
static bool step_to_fault(struct step *s, uint64_t fp)
{
	const struct arch *arch = s->subject->arch;
	uint64_t next_fp = 0, pc = 0, next_pc = 0;

	if (fp < step_sp(s) || !reader_le(s->stack, fp, arch->word, &next_fp) || next_fp <= fp ||
	    !reader_le(s->stack, fp + arch->word, arch->word, &pc) ||
	    !subject_has_code_at(s->subject, pc) ||
	    !reader_le(s->stack, next_fp + arch->word, arch->word, &next_pc) ||
	    !may_be_return_address(s, next_fp + arch->word, next_pc))
		return false;
	s->registers.slots[arch->fp_slot] = next_fp;
	s->registers.slots[arch->pc_slot] = pc;
	s->registers.slots[arch->sp_slot] = fp + 2 * arch->word;
	s->is_exact = true;
	return true;
}

/* From the function's entry to the pc. This also serves for a function that never returns. */
static bool step_by_entry(struct step *s, uint64_t entry)
{
	struct way w;

	if (entry == 0 || !find_way(s->subject, entry, step_pc(s), &w))
		return false;
	const uint64_t slot = step_sp(s) - (uint64_t)w.sp;
	return return_through(s, slot, w.has_saved_fp ? slot + (uint64_t)w.saved_fp : 0);
}

/*
 * From the pc to a return, which needs no symbol. After a call that never returns comes another
 * function, which would seem to have no frame.
 */
static bool step_by_exit(struct step *s)
{
	struct way w;

	return find_way(s->subject, step_pc(s), 0, &w) && (s->is_exact || w.sp > 0) &&
	       return_through(s, step_sp(s) + (uint64_t)w.sp,
			      w.has_saved_fp ? step_sp(s) + (uint64_t)w.saved_fp : 0);
}

/* The function that was called just before `pc`, directly or through the GOT; or 0. */
static uint64_t callee_before(struct subject *s, uint64_t pc)
{
	enum { DIRECT_LEN = 5, THROUGH_GOT_LEN = 6, CALL_THROUGH_GOT = 0x15ff };
	const struct span through_got = subject_code_at(s, pc - THROUGH_GOT_LEN).bytes;
	struct instruction in;
	uint64_t callee = 0;

	if (s->arch->word == 8 && span_le(through_got, 0, 2) == CALL_THROUGH_GOT)
		return reader_le(pages_reader(&s->pages),
				 pc + (uint64_t)(int32_t)span_le(through_got, 2, 4), 8, &callee)
			       ? callee
			       : 0;
	return instruction_decode(subject_code_at(s, pc - DIRECT_LEN), &in) &&
			       in.flow == FLOW_CALL && in.next == pc
		       ? in.target
		       : 0;
}

/*
 * A function that has no symbol shows its entry only in the call to it. A return
 * address on the stack is its own if the way from that entry to the pc ends just so far below.
 */
static bool step_by_caller(struct step *s)
{
	enum { FRAME_SIZE_MAX = 4096, TRIES_MAX = 16 };
	const size_t word = s->subject->arch->word;
	uint64_t pc = 0;
	size_t tries = 0;
	struct way w;

	for (uint64_t depth = 0; depth < FRAME_SIZE_MAX && tries < TRIES_MAX &&
				 reader_le(s->stack, step_sp(s) + depth, word, &pc);
	     depth += word) {
		const uint64_t entry =
			subject_has_code_at(s->subject, pc) ? callee_before(s->subject, pc) : 0;
		if (entry == 0 || entry > step_pc(s) || step_pc(s) - entry > 64 * KIB)
			continue;
		tries++;
		if (find_way(s->subject, entry, step_pc(s), &w) && w.sp == -(int64_t)depth)
			return step_by_entry(s, entry);
	}
	return false;
}

static bool is_outermost(const struct step *s, const struct cached_name *function)
{
	/* The code at a program's entry point is no longer than this. */
	enum { ENTRY_CODE_MAX = 48 };
	struct subject_module *m = subject_module_at(s->subject, step_pc(s));
	const struct span name = buf_span(&function->name);
	GElf_Ehdr header;

	if (s->is_exact)
		return false;
	if (name.len > 0)
		return span_is(name, "__clone") || span_is(name, "clone");
	return m && gelf_getehdr(module_binary(m), &header) && header.e_entry != 0 &&
	       step_pc(s) - module_bias(m) - header.e_entry < ENTRY_CODE_MAX &&
	       s->registers.slots[s->subject->arch->fp_slot] == 0;
}

enum step_result step_by_guess_x86(struct step *s)
{
	const struct cached_name *function = subject_function_at(s->subject, step_instruction(s));
	const uint64_t fp = s->registers.slots[s->subject->arch->fp_slot];

	if (is_outermost(s, function))
		return STEP_OUTERMOST;
	if (subject_code_at(s->subject, step_instruction(s)).bytes.len > 0 &&
	    (step_by_entry(s, function->function_start) || step_by_caller(s) || step_by_exit(s)))
		return STEP_DONE;
	return return_through(s, fp + s->subject->arch->word, fp) || step_to_fault(s, fp)
		       ? STEP_DONE
		       : STEP_FAILED;
}
