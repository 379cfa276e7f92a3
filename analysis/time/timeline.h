/* Putting the events of several bundles, from several hosts, on one clock. */
#pragma once

#include "base/data/json.h"
#include "bundle/spans.h"

/* One bundle. Its times are on the monotonic clock of its boot. */
struct lane {
	json_t *evidence;
	struct time_spans spans;
	size_t boot;
};

/* Bundles of one boot share a clock. Its wall time is its monotonic time, plus both of these. */
struct boot {
	const json_t *evidence; /* the first of it */
	int64_t to_wall_ns, correction_ns;
	bool is_tied; /* by a message, to another boot */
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
	uint64_t unmatched; /* receives that have no one send */
};

void timeline_release(struct timeline *t);
/* Takes `spans`. */
MUST_USE bool timeline_add(struct timeline *t, json_t *evidence, struct time_spans *spans,
			   struct err *e);
/* Pairs the messages, and corrects the clocks by as little as puts each send before its receive. */
MUST_USE bool timeline_order(struct timeline *t, struct err *e);
/* Nanoseconds since 1970, on the first bundle's wall clock. */
uint64_t timeline_moment(const struct timeline *t, const struct lane *s, uint64_t monotonic_ns);
/* `clocks[]`, with the correction of each; and `unordered[]`, which says what could not be ordered.
 */
json_t *timeline_account(const struct timeline *t);

/* The Chrome trace event format, which Perfetto opens. */
void timeline_format(struct buf *out, const struct timeline *t);
/* An array of the main events' `time`, `hostname`, `program`, `pid` and `text`, in order. */
json_t *timeline_main_events(const struct timeline *t);
