/* Getting a userfaultfd for a stopped process, which only a task with its memory can make. */
#pragma once

#include "capture/trace/injected_child.h"

/* Call it from the tracer. The process is left no descriptor and no child, whenever we die. */
MUST_USE bool userfault_make(const struct injection_site *site, struct stop *stop,
			     uint64_t deadline, int *out, struct err *e);
