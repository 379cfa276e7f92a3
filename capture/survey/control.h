/* The text of cgroup and pressure files, as JSON. */
#pragma once

#include "base/data/json.h"

/* A value, or an object, which nests where lines have "key=value". NULL if there is no text. */
json_t *control_parse(const char *name, struct span text);
