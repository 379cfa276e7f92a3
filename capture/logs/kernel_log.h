/* What the kernel's log says of a process. Lines that print registers are for the memory part. */
#pragma once

#include "bundle/evidence/evidence.h"

/* The lines about the surveyed process; those that suit triage are also put in `kernel_log`. */
void kernel_log_attach(struct evidence *ev);
/* Adds lines of the kernel's log to the memory part. */
void kernel_log_add(struct evidence *ev, struct span lines);
