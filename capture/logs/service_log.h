/* A process's output where a service manager or a container runtime keeps it. */
#pragma once

#include "capture/logs/logs.h"

/* Attaches the end of its container's log; or else its entries in the journal, if it writes there.
 */
void service_log_attach(const struct logs *l, uint64_t deadline, struct evidence *ev);
/* Adds the output in a log of Docker's or of the CRI's form, without the framing. */
void service_log_decode(struct buf *out, struct span log);
