#include "analysis/sandboxed/runtime/jit.h"

#include "analysis/sandboxed/runtime/memory.h"

enum { WORD = sizeof(uint64_t), INSTRUCTIONS_MAX = 16 };

uint64_t jit_register(const struct step *s, enum jit_register number)
{
	return s->registers.slots[s->subject->arch->dwarf_slots[number]];
}

uint64_t jit_fp(const struct step *s)
{
	return s->registers.slots[s->subject->arch->fp_slot];
}

uint64_t jit_stack_word(const struct step *s, uint64_t address)
{
	uint64_t word = 0;

	return reader_le(s->stack, address, WORD, &word) ? word : 0;
}

void jit_move(struct step *s, uint64_t pc, uint64_t sp, uint64_t fp)
{
	const struct arch *arch = s->subject->arch;

	s->registers.slots[arch->pc_slot] = pc;
	s->registers.slots[arch->sp_slot] = sp;
	s->registers.slots[arch->fp_slot] = fp;
	s->is_exact = false;
}

bool jit_decode(struct subject *s, uint64_t address, struct instruction *out)
{
	uint8_t bytes[INSTRUCTION_LEN_MAX];

	return memory_read(&(struct memory){ s }, address, bytes, sizeof bytes) &&
	       instruction_decode((struct code){ SPAN_OF_ARRAY(bytes), address, WORD }, out);
}

bool jit_follows_call(struct subject *s, uint64_t pc)
{
	enum { CALL_LEN_MAX = 8 };
	struct instruction in;

	for (uint64_t len = 2; len <= CALL_LEN_MAX; len++)
		if (jit_decode(s, pc - len, &in) && in.next == pc &&
		    (in.flow == FLOW_CALL || in.flow == FLOW_INDIRECT_CALL))
			return true;
	return false;
}

/* A branch here leads to a slow path, such as one for a safepoint, and is taken as not taken. */
static bool is_plain(const struct instruction *in)
{
	return (in->flow == FLOW_NEXT || in->flow == FLOW_BRANCH) && !in->stack.is_unknown;
}

bool jit_is_in_prologue(struct subject *s, uint64_t entry, uint64_t pc, uint64_t full_depth,
			struct partial_frame *out)
{
	struct instruction in = { .next = entry };
	struct partial_frame frame = { 0 };

	if (pc - entry > (uint64_t)INSTRUCTIONS_MAX * INSTRUCTION_LEN_MAX)
		return false;
	for (size_t n = 0; n < INSTRUCTIONS_MAX && in.next < pc && frame.depth < full_depth; n++) {
		if (!jit_decode(s, in.next, &in) || !is_plain(&in))
			return false;
		frame.depth -= (uint64_t)in.stack.change;
		frame.has_saved_fp = frame.has_saved_fp || in.stack.moves_fp;
	}
	/* A frame that is made by one subtraction gets the frame pointer by the next instruction.
	 */
	if (in.next != pc || (frame.depth >= full_depth && frame.has_saved_fp))
		return false;
	*out = frame;
	return true;
}

bool jit_is_in_epilogue(struct subject *s, uint64_t pc, struct partial_frame *out)
{
	struct instruction in = { .next = pc };
	struct partial_frame frame = { 0 };

	for (size_t n = 0; n < INSTRUCTIONS_MAX && jit_decode(s, in.next, &in); n++) {
		if (in.flow == FLOW_RETURN) {
			*out = frame;
			return true;
		}
		if (!is_plain(&in) || in.stack.change < 0)
			return false;
		frame.depth += (uint64_t)in.stack.change;
		frame.has_saved_fp = frame.has_saved_fp || in.stack.moves_fp;
	}
	return false;
}

void jit_leave(struct step *s, struct partial_frame frame)
{
	const uint64_t slot = step_sp(s) + frame.depth;

	jit_move(s, jit_stack_word(s, slot), slot + WORD,
		 frame.has_saved_fp ? jit_stack_word(s, slot - WORD) : jit_fp(s));
}
