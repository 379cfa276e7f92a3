/* Checking that a crash would be kept. */
#pragma once

#include "base/data/shape.h"
#include "collector/config/home.h"

enum check_status { CHECK_OK, CHECK_WARN, CHECK_FAIL /* a crash would be lost */ };

struct check {
	const char *name;
	enum check_status status;
	const char *text;
	json_t *unknown;
};

struct checks {
	LIST_MEMBERS(struct check);
};

extern const struct shape check_status_shape, checks_shape;

/* With `test`, and if nothing has failed, a child is crashed for real. */
struct checks doctor_examine(const struct home *h, bool test, struct arena *arena);
