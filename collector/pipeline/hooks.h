/* The config's commands: `attach`, whose output joins the process's own logs, and `on-capture`. */
#pragma once

#include "collector/pipeline/job.h"

/* Only the first call does anything. */
void job_attach_logs(struct job *j);
/* For a bundle that is in the store. A failure is told to `notify`. */
void job_announce(struct job *j);
