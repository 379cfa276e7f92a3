/* One walk over the stack of a thread or a task, and the frames that it has found so far. */
#pragma once

#include "analysis/sandboxed/protocol.h"
#include "analysis/sandboxed/step.h"

struct walked_frame {
	uint64_t pc, sp;
	uint32_t place; /* of the subject's places; NO_PLACE for a native frame */
	uint8_t flags;	/* of enum frame_flag */
};

/* A lock of the runtime's that a thread or a task waits for. */
struct runtime_wait {
	enum wait_kind kind;
	uint64_t lock;
	uint32_t holder_tid;	 /* in the process's own namespace; 0 if it is not known */
	char type[NAME_LEN_MAX]; /* the lock's class; may be empty */
};

struct walk {
	struct step step;
	enum stack_source source;
	uint32_t tid; /* in the process's own namespace; 0 for a task or a sample */
	const struct subject_thread *thread; /* as it was stopped; NULL if it was not */
	VEC(struct walked_frame) frames;
	uint8_t next_flags; /* for the next frame that is added */
	bool is_whole;	    /* it has reached the first function */
	struct handled_fault fault;
	/* What the runtime says of the thread: */
	struct buf name;
	const char *state; /* static */
	struct runtime_wait wait;
};

void walk_release(struct walk *w);

size_t walk_depth_max(const struct walk *w);
/*
 * Adds a frame at the step's pc and sp. Inlined calls come first, innermost first, each with
 * FRAME_INLINED. False if the stack is too deep, which ends the walk.
 */
MUST_USE bool walk_add(struct walk *w, uint32_t place, uint8_t flags);

/* Adds the frames to a message, with each recursion folded. Returns whether all fit. */
bool walk_format_frames(const struct walk *w, struct buf *out);
void walk_format_frame(struct subject *s, const struct walked_frame *frame, struct buf *out);
void runtime_wait_format(const struct runtime_wait *wait, struct buf *out);
