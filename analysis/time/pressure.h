/* How much some task near the process was stalled. */
#pragma once

#include "bundle/evidence/evidence.h"

/* Less than this is not worth telling of. */
enum { STALLED_PERCENT = 10 };

struct stall_share {
	enum pressure_scope scope;
	uint64_t percent;
	struct phrase period;
};

/* In the narrowest scope that has figures; over the interval, or else the kernel's last 10 s. */
struct stall_share stall_share_of(const struct evidence *ev, enum resource resource);
