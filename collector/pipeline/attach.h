/* Adding logs to a job: the process's own, the kernel's, and those of the `attach` commands. */
#pragma once

#include "collector/pipeline/job.h"

/* Only the first call does anything. */
void job_attach_logs(struct job *j);
