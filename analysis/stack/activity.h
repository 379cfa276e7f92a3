/* What kind of work a runtime is doing for the program, by the frames above the program's own. */
#pragma once

#include "bundle/evidence/thread.h"

/* Such as "garbage collection"; NULL if it is none that we know. */
const char *stack_activity(const struct frames *frames);
/* Whether some function's name has that text in it. */
bool stack_has_function(const struct frames *frames, const char *part);
