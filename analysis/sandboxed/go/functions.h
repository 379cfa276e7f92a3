/* Go's table of functions, the pclntab, which even a stripped program has. */
#pragma once

#include "analysis/sandboxed/go/binary.h"

enum go_function_flag {
	GO_TOP_FRAME = 1 << 0, /* nothing calls it */
	GO_WRITES_SP = 1 << 1, /* in a way that its table of frame sizes does not follow */
};

/* Its spans lie in the file, so it is not to be kept beyond the present question. */
struct go_function {
	const struct go_binary *binary;
	struct go_range code;
	struct span record, name;
	uint8_t id;    /* the runtime's funcID, whose numbers differ between versions */
	uint8_t flags; /* of enum go_function_flag */
};

/* A call in the source, of the function itself or of one that is inlined into it. */
struct go_call {
	struct span function, file;
	uint32_t line;
	uint8_t id;
	uint64_t caller_pc; /* where to look up the call that it is inlined into; or 0 */
};

MUST_USE bool go_function_at(const struct go_binary *b, uint64_t pc, struct go_function *out);
/* This is a linear search, in which the runtime's functions come early. */
MUST_USE bool go_function_named(const struct go_binary *b, const char *name,
				struct go_function *out);

/* The distance from the sp to the return address. Negative if there is no table, as for C. */
int32_t go_function_frame_size(const struct go_function *f, uint64_t pc);
/* The innermost call at `pc`. */
MUST_USE bool go_function_call_at(const struct go_function *f, uint64_t pc, struct go_call *out);
