/* Putting the events of several bundles, from several hosts, on one clock. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "bundle/spans.h"

/* One bundle. Its times are on the monotonic clock of its boot. */
struct lane {
	struct evidence evidence;
	struct time_spans spans;
	size_t boot; /* an index into the timeline's `boots` */
};

/* The bundles of one boot share a clock: wall time = monotonic + to_wall_ns + correction_ns. */
struct boot {
	size_t first_lane;
	int64_t to_wall_ns, correction_ns;
	bool has_message; /* to or from another boot */
};

/* A send, and the receive that it led to. */
struct message {
	const struct lane *from, *to;
	const struct time_span *send, *receive;
};

struct timeline {
	VEC(struct lane) lanes;
	VEC(struct boot) boots;
	VEC(struct message) messages;
	uint64_t unmatched; /* receives whose send is missing or ambiguous */
};

void timeline_release(struct timeline *t);
/* Takes `ev` and `spans`, unless the timeline has that bundle already. The caller releases both. */
MUST_USE bool timeline_add(struct timeline *t, struct evidence *ev, struct time_spans *spans,
			   struct err *e);
/*
 * Pairs the messages, and corrects the clocks by as little as puts each send before its receive.
 * No bundle may be added afterwards.
 */
MUST_USE bool timeline_order(struct timeline *t, struct err *e);
/* Nanoseconds since 1970, on the first bundle's wall clock. */
uint64_t timeline_moment(const struct timeline *t, const struct lane *lane, uint64_t monotonic_ns);
/* How many messages are received before they are sent, in spite of the corrections. */
size_t timeline_count_backwards(const struct timeline *t);
