/* What threads did during the interval, as it is collected. */
#pragma once

#include "base/data/vec.h"

enum __attribute__((packed)) event_kind {
	EVENT_ON_CPU,
	EVENT_PREEMPTED,
	EVENT_ASLEEP,
	EVENT_WOKEN, /* by the thread `value` */
	EVENT_BORN,
	EVENT_ENDED,
	EVENT_CALL,
	EVENT_CALL_DONE, /* `value` is the call's number, then its error */
	EVENT_ENTRY,
	EVENT_RETURN, /* of the probe `value` */
	EVENT_BEGIN,
	EVENT_END,
	EVENT_SEND,
	EVENT_RECEIVE, /* of the operation `value` */
};

struct event {
	uint64_t ns, value;
	uint32_t tid;
	enum event_kind kind;
	/* These two tell the calls of a probed function apart. */
	uint16_t site;	/* the number of its return site, from 1; 0 if that plays no part */
	uint64_t frame; /* where on the stack its return address is */
};

enum { EVENTS_MAX = 1 << 20 };

struct events {
	struct event *items;
	size_t len, capacity;
	uint64_t dropped; /* past the limit */
};

static inline void events_add(struct events *all, struct event event)
{
	all->dropped += all->len >= EVENTS_MAX || !VEC_PUSH(all, ERR_IGNORED, event);
}
