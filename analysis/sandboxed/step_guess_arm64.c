#include "analysis/sandboxed/step.h"

enum { WORD = sizeof(uint64_t), INSTRUCTION_LEN = 4, RECORD_SIZE = 2 * WORD };

/* Code that is in no file cannot be checked. A signal handler returns to no call. */
static bool may_be_return_address(const struct step *s, uint64_t address)
{
	const struct code before = subject_code_at(s->subject, address - INSTRUCTION_LEN);
	struct instruction in;

	return subject_has_code_at(s->subject, address) &&
	       (before.bytes.len == 0 || subject_returns_from_signal(s->subject, address) ||
		(instruction_decode(before, &in) &&
		 (in.flow == FLOW_CALL || in.flow == FLOW_INDIRECT_CALL)));
}

static uint64_t plain(const struct step *s, uint64_t pc)
{
	return arch_plain_pc(s->subject->arch, &s->registers, pc);
}

/*
 * The link register has the caller if the function has made no call yet. After a call it points
 * into the function itself; and once the function has made its frame record, that has it too.
 */
static bool step_by_link(struct step *s, uint64_t recorded_pc)
{
	const struct arch *arch = s->subject->arch;
	const uint64_t link = plain(s, s->registers.slots[arch->link_slot]);
	const uint64_t own = subject_function_at(s->subject, step_pc(s))->function_start;

	if (!s->is_exact || own == 0 || link == recorded_pc || !may_be_return_address(s, link) ||
	    subject_function_at(s->subject, link - 1)->function_start == own)
		return false;
	s->registers.slots[arch->pc_slot] = link;
	s->is_exact = false;
	return true;
}

/*
 * A frame record does not say how large its frame is. gcc puts it at the bottom, so the caller's
 * record is at the caller's sp. clang puts it at the top, and its tables then need only the fp.
 */
enum step_result step_by_guess_arm64(struct step *s)
{
	const struct arch *arch = s->subject->arch;
	uint64_t *slots = s->registers.slots, next_fp = 0, pc = 0;
	const uint64_t fp = slots[arch->fp_slot];
	const bool has_record = fp >= step_sp(s) && reader_le(s->stack, fp, WORD, &next_fp) &&
				reader_le(s->stack, fp + WORD, WORD, &pc);

	if (step_by_link(s, plain(s, pc)))
		return STEP_DONE;
	if (fp == 0 && !s->is_exact)
		return STEP_OUTERMOST;
	if (!has_record || !may_be_return_address(s, plain(s, pc)))
		return STEP_FAILED;
	slots[arch->pc_slot] = plain(s, pc);
	slots[arch->fp_slot] = next_fp;
	slots[arch->sp_slot] = MAX(next_fp, fp + RECORD_SIZE);
	s->is_exact = false;
	return STEP_DONE;
}
