/* The rows of a summary, and how its sections add them. */
#pragma once

#include "base/data/arena.h"

/* In the order in which they are shown. */
enum summary_section {
	SECTION_HEADING,
	SECTION_PROGRAM,
	SECTION_RUNTIME,
	SECTION_COMMAND,
	SECTION_REASON,
	SECTION_SIGNAL,
	SECTION_TRIGGER,
	SECTION_FINDINGS,
	SECTION_MESSAGE,
	SECTION_WAITS,
	SECTION_THREADS,
	SECTION_INTERVAL,
	SECTION_PRESSURE,
	SECTION_PROFILE,
	SECTION_TRACE,
	SECTION_USAGE,
	SECTION_HISTORY,
	SECTION_KERNEL_LOG,
	SECTION_LOG_FILES,
	SECTION_GAPS,
	SECTION_PROOF,
	SECTION_COUNT,
};

struct summary_row {
	enum summary_section section;
	const char *label; /* empty if the row continues the one before */
	const char *text;
};

struct summary {
	LIST(struct summary_row) rows;
	struct summary_row next; /* the section and the label that the next row gets */
	struct arena arena;
};

void summary_release(struct summary *s);
/* Only the first row that follows gets the label, which is static. */
void summary_begin(struct summary *s, enum summary_section section, const char *label);
/* Long text is cut. */
PRINTF(2, 3) void summary_add(struct summary *s, const char *format, ...);
