/* What the kernel's log says of a process. Lines that print registers are for the memory part. */
#pragma once

#include "bundle/evidence/evidence.h"

/* The lines about the surveyed process; those that suit triage are also put in `kernel_log`. */
void kernel_log_attach(struct evidence *ev);

/* The report of the latest OOM kill in or beneath a cgroup; `process` becomes its victim. */
void kernel_log_attach_oom(struct evidence *ev, const char *cgroup_path);
