/* Every goroutine, with the frames that the runtime's own traceback would give it. */
#pragma once

#include "analysis/sandboxed/go/process.h"

void goroutines_list(struct go_process *go, struct task_list *out);
