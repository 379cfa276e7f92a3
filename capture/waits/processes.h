/* Waits for another process: for a child's end, or for a lock in memory that both have. */
#pragma once

#include "capture/waits/search.h"

/* Each does nothing unless the sleeper's call is such a wait. */
void find_child_wait(struct wait_search *s, const struct sleeper *sleeper);
void find_semaphore_wait(struct wait_search *s, const struct sleeper *sleeper);
/* `maps` is the text of the process's maps file, which is read into it when first needed. */
void find_shared_futex_wait(struct wait_search *s, const struct sleeper *sleeper, struct buf *maps);
