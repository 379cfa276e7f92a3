/* The sections of a summary that say where the threads are, in the program's own language. */
#pragma once

#include "analysis/summary/rows.h"
#include "bundle/evidence/evidence.h"

void summary_add_runtime(struct summary *s, const struct evidence *ev);
void summary_add_message(struct summary *s, const struct evidence *ev);
void summary_add_stacks(struct summary *s, const struct evidence *ev);
