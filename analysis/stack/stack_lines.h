/* A stack as lines of text. The text is the process's: escape it when printing. */
#pragma once

#include "analysis/stack/frame_text.h"
#include "bundle/evidence/evidence.h"

enum folding {
	FOLD_NOTHING,
	/* In a stack of any language but C, each run of frames that are not the program's own. */
	FOLD_RUNTIME,
};

struct stack_view {
	const struct frames *frames;
	bool is_complete;
	bool has_crashed; /* then the frame that got the signal is never folded */
	enum folding folding;
	enum frame_detail detail;
	size_t first, limit; /* the first frame to list, and how many; a folded run counts as one */
};

/* Whether any frames of this stack are folded. */
bool stack_is_folded(const struct frames *frames, enum folding folding);
/* A line for each frame, and for each remark on the stack. The lines belong to `arena`. */
struct texts stack_lines(struct stack_view view, struct arena *arena);
/* Adds bytes that are the same for two stacks if their lines say the same of the program. */
void stack_add_key(struct buf *key, const struct frames *frames, enum folding folding);
