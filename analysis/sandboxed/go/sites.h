/* All that a walk needs to know of one pc, which is worked out once. */
#pragma once

#include "analysis/sandboxed/go/functions.h"

/* How a function's caller is found. */
enum go_role {
	GO_NOT_GO,	  /* Go's tables do not describe the pc */
	GO_ORDINARY,	  /* by the size of its frame */
	GO_FIRST,	  /* it has no caller */
	GO_INJECTED,	  /* a signal handler has faked its call, at any instruction */
	GO_FAULT,	  /* likewise, at an instruction that has faulted */
	GO_SIGNAL_RETURN, /* a signal frame is on top of the stack */
	GO_SYSTEM_CALLER, /* it calls a function on the thread's own stack, and comes back */
	GO_YIELD,	  /* likewise, but the goroutine may lose the thread */
	GO_C_CALLER,
	GO_C_CALLBACK,
	GO_VDSO_CALLER,
	GO_MOVES_SP, /* in some other way, such as to align it */
};

struct go_site {
	enum go_role role;
	uint32_t frame_size;
	bool is_entry;		       /* of its function */
	size_t first_call, call_count; /* in `calls`, innermost first */
};

struct go_site_call {
	uint32_t place;
	bool is_wrapper; /* the compiler has made it up, or the runtime hides it as such */
};

struct go_sites {
	const struct go_binary *binary;
	uint8_t wrapper_id;
	struct buf source_root; /* GOROOT/src/; empty under -trimpath */
	struct index by_pc;
	VEC(struct go_site) all;
	VEC(struct go_site_call) calls;
};

void go_sites_release(struct go_sites *sites);
/* Borrows `b`. False if it lacks a function that every runtime has. */
MUST_USE bool go_sites_open(struct go_sites *sites, const struct go_binary *b);

struct go_site go_site_at(struct go_sites *sites, uint64_t pc);
struct go_site go_site_of_frame(struct go_sites *sites, const struct walked_frame *frame);

/* Empty for a native frame. */
struct place go_frame_place(const struct go_sites *sites, const struct walked_frame *frame);
/* The innermost frame of that function; NULL if there is none. */
const struct walked_frame *go_find_frame(const struct go_sites *sites, const struct walk *w,
					 const char *function);
/* Where the frame's return address lies. Its arguments' slots follow that. */
uint64_t go_frame_return_slot(struct go_sites *sites, const struct walked_frame *frame);
