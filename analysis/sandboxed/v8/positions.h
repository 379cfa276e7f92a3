/* V8's tables from a place in bytecode or in machine code to a position in the source. */
#pragma once

#include "analysis/sandboxed/v8/functions.h"

struct v8_position {
	int32_t offset;	    /* in the script; or V8_NO_POSITION */
	int32_t inlined_id; /* of the inlined call that it is in; or -1 */
};

struct v8_position v8_position_unpack(uint64_t packed);
/* That of the last entry at or before `code_offset`. */
struct v8_position v8_position_at(const struct v8_build *b, uint64_t table, int64_t code_offset);

/*
 * The offset of the bytecode from which the baseline compiler has made the instruction at
 * `code_offset`. Negative if it is not known.
 */
int64_t v8_baseline_bytecode(const struct v8_build *b, uint64_t table, uint64_t bytecode,
			     uint64_t code_offset);
