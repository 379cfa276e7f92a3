/* The names that a container runtime has for a container, read from its state with no socket. */
#pragma once

#include "base/data/json.h"

/* Adds `name`, `pod_name`, `namespace` and `image` to the process's `container`, where they are
 * told. */
void container_state_describe(json_t *process);
