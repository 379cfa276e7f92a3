/* The names that a container runtime has for a container, read from its state with no socket. */
#pragma once

#include "bundle/evidence/process.h"

/*
 * Sets those of the container's `name`, `pod_name`, `namespace` and `image` that the state has. If
 * the state cannot be read, or lacks a pod's names, sets `why_unnamed`.
 */
void container_state_describe(struct process_info *process, struct arena *arena);
