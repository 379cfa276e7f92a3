/* The form of each runtime's report. Each function looks at the last report in `text`. */
#pragma once

#include "base/data/buf.h"
#include "bundle/evidence/runtime.h"

/* All but the frames is borrowed from the text. */
struct printed {
	struct arena *arena;
	enum language language;
	struct span type, message;
	struct frames frames;
	uint64_t column;
	struct span after; /* the text that follows the report */
};

typedef bool printed_format(struct span text, struct printed *out);

printed_format printed_by_python, printed_by_go, printed_by_java, printed_by_node, printed_by_rust,
	printed_by_sanitizer;
