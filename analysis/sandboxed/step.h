/* One step of unwinding: from a frame's registers to its caller's. */
#pragma once

#include "analysis/sandboxed/subject.h"

struct step {
	struct subject *subject;
	struct reader stack;
	struct registers registers; /* a step that succeeds changes them to the caller's */
	bool is_exact;		    /* the pc is not a return address */
};

enum step_result {
	STEP_UNKNOWN, /* this method knows nothing of the frame */
	STEP_FAILED,
	STEP_OUTERMOST,
	STEP_DONE,
};

static inline uint64_t step_pc(const struct step *s)
{
	return s->registers.slots[s->subject->arch->pc_slot];
}

static inline uint64_t step_sp(const struct step *s)
{
	return s->registers.slots[s->subject->arch->sp_slot];
}

/* A return address is one past its call, which may be the last instruction of a function. */
static inline uint64_t step_instruction(const struct step *s)
{
	return step_pc(s) - !s->is_exact;
}

/* By the module's .eh_frame or .debug_frame. */
enum step_result step_by_tables(struct step *s);
/*
 * By what the function's instructions do to the stack, or else by the frame pointer. The caller
 * that this finds is believed only if the return address, or else the next, follows a call.
 */
enum step_result step_by_guess_x86(struct step *s);
/* By the link register, or else by the frame record. The return address must follow a call. */
enum step_result step_by_guess_arm64(struct step *s);

/* The signal frame that begins at that address of the stack, if one does. */
static inline bool step_read_signal_frame(const struct step *s, uint64_t address,
					  struct signal_frame *out)
{
	const struct arch *arch = s->subject->arch;
	uint8_t bytes[SIGNAL_FRAME_MAX];

	return reader_read(s->stack, address, bytes, arch->signal_frame_size, ERR_IGNORED) &&
	       arch->read_signal_frame(SPAN(bytes, arch->signal_frame_size), out);
}
