/*
 * The cgroup freezers, as "docker pause" and "systemctl freeze" use them. A frozen thread runs no
 * instruction, so it cannot make a call for us. Under cgroup v2 it can still be stopped and killed.
 * Under v1, a signal or a tracer's request waits for the thaw.
 */
#pragma once

#include "capture/cgroup.h"
#include "capture/trace/stop.h"

enum freezer { FREEZER_NONE, FREEZER_V1, FREEZER_V2 };

/* The freezer that has frozen the group or an ancestor, or has begun to. */
enum freezer freezer_of(const struct cgroup *g);
/* As tracee_wait, but it also gives up once the group is frozen. */
void freezer_await_tracee(const struct cgroup *g, struct tracee *t, uint64_t deadline);
/* Thaws one process of our own making, by moving it to the root of the v1 freezer. */
MUST_USE bool freezer_thaw_v1(const struct cgroup *g, pid_t pid, struct err *e);
