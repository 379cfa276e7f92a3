/* The one screen that says what happened, as rows for a terminal or a page. */
#pragma once

#include "base/data/json.h"

/*
 * An array of `label` and `text`. A row with an empty label goes on from the one before. The
 * evidence has its `findings`, and `bundle`, which says what this copy holds and who signed it.
 */
json_t *summary_rows(const json_t *evidence);
