/* Waits for a pipe, and for the lock on a file. */
#pragma once

#include "capture/waits/search.h"

/* Each does nothing unless the sleeper's call is such a wait. */
void find_pipe_wait(struct wait_search *s, const struct sleeper *sleeper);
void find_file_lock_wait(struct wait_search *s, const struct sleeper *sleeper);
