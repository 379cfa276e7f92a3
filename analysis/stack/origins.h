/* Names under which descriptors, threads and tasks that have the same origin are counted. */
#pragma once

#include "base/data/buf.h"
#include "bundle/evidence/runtime.h"

/* A file's path, or a socket's peer. A part that differs for each one is left out. */
void descriptor_add_class(struct buf *out, const struct descriptor *d,
			  const struct process_info *process);
/* Its name without a number, and the function that it was started with. */
void thread_add_class(struct buf *out, const struct thread *thread);
/* Where it is, and who has created it. */
void task_add_class(struct buf *out, const struct task *task);
