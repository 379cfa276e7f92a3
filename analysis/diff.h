/* What changed between two captures. */
#pragma once

#include "base/data/json.h"

/*
 * `before`, `after` (the earlier comes first, whatever the order given), `same_process`,
 * `elapsed_ns`, and the arrays `growth`, `unmoved_threads` and `binaries`. Rates are given, and
 * counters and threads compared, only for one process instance.
 */
json_t *diff_evidence(const json_t *a, const json_t *b);
