/* The CPUs that are online. A virtual machine can have hundreds more that are only possible. */
#pragma once

#include "capture/process.h"

MUST_USE bool cpus_list_online(struct ids *out, struct err *e);
/* Whether a CPU that is not in the list is online now. */
bool cpus_were_added(const struct ids *before);
