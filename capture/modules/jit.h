/* Naming frames in generated code, from the perf map that the process wrote. */
#pragma once

#include "capture/modules/modules.h"

/* Sets `function` and `jit` on the frames that are in code, but in no module. */
void jit_name_frames(struct modules *all, struct evidence *ev);

/* For lines of "START SIZE NAME". `frames` is sorted by `pc`; a later line overrules an earlier. */
struct jit_frame {
	uint64_t pc;
	struct frame *frame;
};

struct jit_frames {
	struct jit_frame *items;
	size_t len, capacity;
};

void jit_apply_map(const struct jit_frames *frames, struct span lines, struct arena *arena);
