/* A process that is not held: its modules and its runtime, as far as they can be read meanwhile. */
#pragma once

#include "collector/pipeline/examination.h"

/* It points into itself, so it must not be moved. */
struct running_process {
	struct live_memory memory;
	struct image image;
	struct examiner examiner;
	struct evidence scratch; /* its gaps are found again by the capture itself */
	struct examination examination;
	struct unwinding unwinding;
};

void running_process_release(struct running_process *r);

/* Opens its memory, and lists its modules. On a failure there are none. `p` is borrowed. */
void running_process_open(struct running_process *r, const struct process *p);
/* Then begins `unwinding`, whose `runtime` says which one the process has. */
void running_process_find_runtime(struct running_process *r, const struct process *p);
/* The runtime's counters at this moment, and nothing else of it. */
struct runtime_info running_process_read_counters(struct running_process *r);
