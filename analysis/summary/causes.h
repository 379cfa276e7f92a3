/* The sections of a summary that say what is wrong, and who waits for whom. */
#pragma once

#include "analysis/summary/rows.h"
#include "analysis/waits/answer.h"

void summary_add_findings(struct summary *s, const struct evidence *ev);
void summary_add_waits(struct summary *s, const struct evidence *ev);
/* The waits that are no findings. */
void summary_add_told_waits(struct summary *s, const struct told_waits *all);
