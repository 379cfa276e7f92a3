/* Checking that a crash would be kept, and who could read it. */
#pragma once

#include <sys/types.h>

#include "base/data/json.h"
#include "collector/config/home.h"

/*
 * An array of `check`, `status` and `text`. The status is "ok", "warn", or "fail" if a crash would
 * be lost. With `test`, and if nothing has failed, a child is crashed for real.
 */
json_t *doctor_examine(const struct home *h, bool test);

/* The `rule` that the process would get, `why`, and its `full` and `triage` readers. */
MUST_USE bool doctor_explain(const struct home *h, pid_t pid, json_t **out, struct err *e);
