/* The one screen that says what happened, as rows for a terminal or a page. */
#pragma once

#include "analysis/summary/rows.h"
#include "bundle/evidence/evidence.h"

/* The evidence has its `findings` and `bundle` set. The first row is always the heading. */
MUST_USE bool summary_make(const struct evidence *ev, struct summary *out, struct err *e);
