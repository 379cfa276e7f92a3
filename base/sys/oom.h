/* Our place in the OOM killer's order. It is the whole process's, and children inherit it. */
#pragma once

#include <stdbool.h>

/* Makes us the killer's first choice, so that our use of memory costs no other process its life. */
void oom_volunteer(void);
/* Goes back to the place that we had before. Returns whether we had volunteered. */
bool oom_withdraw(void);
