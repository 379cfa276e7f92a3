/* The Python frames of one thread state. */
#pragma once

#include "analysis/sandboxed/python/code.h"

/* One native call of the interpreter runs one or more Python frames, which make a group. */
struct python_frame {
	uint32_t place;	       /* NO_PLACE if it has nothing to show, and may only end a group */
	bool ends_group;       /* it is the outermost of its group */
	uint64_t native_stack; /* then an address in that native call's frame; 0 up to 3.10 */
};

struct python_frames {
	VEC(struct python_frame) list; /* the innermost first */
	bool is_whole;
};

void python_frames_release(struct python_frames *f);
/* It stops at a frame that makes no sense, or that is past `limit`. */
void python_read_frames(const struct python_build *b, struct python_places *known,
			uint64_t thread_state, size_t limit, struct python_frames *out);
