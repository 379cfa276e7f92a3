/* Turning what a job has copied into evidence that triage readers may see. */
#pragma once

#include "collector/pipeline/job.h"

/* While the saved pages still has its source: */

/* `signal.abort_message` and `signal.sender_name`. */
void describe_signal_details(struct job *j);
/* Copies the locks that threads wait for. */
void describe_waits(struct job *j);
/* Drops `process.argv` and `process.env` if other data has been written over them. */
void describe_check_arguments(struct job *j);
/* `process.exe`, and the path of the main module, where only a core tells. */
void describe_program_of_core(struct job *j);

/* At any time after that: */

/* `signal`, `threads[].frames` for the first `count` threads, `modules` and `fingerprint`. */
void describe_stacks(struct job *j, size_t count);
/* `profile.stacks`. */
void describe_profile(struct job *j, const struct profiler *p);
