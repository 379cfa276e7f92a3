/* Taking a process through its copy-on-write clone, while it runs on. */
#pragma once

#include "capture/trace/tracer.h"
#include "collector/pipeline/job.h"

/* The job borrows from it until it is finished. */
struct forked {
	struct job *job;
	struct tracer *tracer;
	struct process clone;
	struct saved_pages copied; /* what a clone does not freeze, or lacks */
};

void forked_release(struct forked *f);
/* Tells the user, and the evidence, why the ordinary copy is used after all. */
void forked_note_refusal(struct job *j, const struct err *why);
/* Takes all there is. If it returns false it has taken nothing, and the process is still stopped.
 */
bool forked_take(struct forked *f, struct job *j, struct tracer *t);
