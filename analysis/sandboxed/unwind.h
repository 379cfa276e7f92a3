/* Unwinding native stacks, by libdw. protocol.h has the form of the question and the answer. */
#pragma once

#include "analysis/sandboxed/protocol.h"
#include "analysis/sandboxed/subject.h"

struct unwound_frame {
	uint64_t pc;
	uint8_t flags; /* of enum frame_flag */
};

/* libdw points to it, so it must not be moved. */
struct unwinder {
	struct subject *subject;
	uint8_t elf_header[64]; /* libdw learns the processor from one */

	/* The thread in hand. */
	enum stack_source source;
	uint64_t top_address;
	struct span top;
	VEC(struct unwound_frame) frames;
	struct handled_fault fault;
	struct registers start; /* where libdw is to begin */
	uint8_t next_flags;
	uint64_t sp;
	bool at_start, must_restart, read_failed, is_cut;
};

/* Call it each time that the subject has been loaded. */
MUST_USE bool unwinder_attach(struct unwinder *u, struct subject *subject);
void unwinder_answer(struct unwinder *u, struct cursor question, struct buf *answer);
