/* Building the rows of a summary. */
#pragma once

#include "base/data/json.h"

struct summary {
	const json_t *evidence, *process;
	json_t *rows;
	const char *label; /* for the next row; those after it have none */
};

PRINTF(2, 3) void summary_row(struct summary *s, const char *format, ...);

/* Where the time went, and what came before: the interval, profile, trace and history. */
void summary_add_time(struct summary *s);
void summary_add_history(struct summary *s);
