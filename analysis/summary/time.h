/* The sections of a summary that say where the time went, and what came before the capture. */
#pragma once

#include "analysis/summary/rows.h"
#include "bundle/evidence/evidence.h"

void summary_add_interval(struct summary *s, const struct evidence *ev);
/* The stalls of other tasks, as context. */
void summary_add_pressure(struct summary *s, const struct evidence *ev);
void summary_add_profile(struct summary *s, const struct evidence *ev);
void summary_add_trace(struct summary *s, const struct evidence *ev);
void summary_add_history(struct summary *s, const struct evidence *ev);
