/* From a profiler's samples to the stacks of the evidence's profile. */
#pragma once

#include "capture/events/profiler.h"
#include "collector/pipeline/running.h"

/*
 * CPython keeps its frames in the heap, which a sample does not have. So those are read from the
 * running thread, just after each sample.
 */
struct profile_source {
	const struct profiler *profiler;
	struct running_process *process;
	struct index by_frames;
	VEC(struct frames) interpreted; /* the distinct ones, in the process's scratch arena */
	VEC(size_t) of_sample;		/* a place in `interpreted`, plus 1; or 0 */
};

void profile_source_release(struct profile_source *s);

static inline bool profile_reads_interpreter(const struct running_process *r)
{
	return r->unwinding.runtime.language == LANGUAGE_PYTHON && r->unwinding.reads_runtimes;
}

/* Reads the frames for the samples that have come since the last call. */
void profile_read_interpreter(struct profile_source *s, const struct process *p);
/* Sets `profile.stacks`. */
void profile_examine(struct examination *x, const struct profile_source *s);
