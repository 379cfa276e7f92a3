#include "analysis/time/timeline.h"

/* Times are capped here, far beyond any real clock, so that their sums cannot overflow. */
#define TIME_MAX (UINT64_C(1) << 61)

void timeline_release(struct timeline *t)
{
	VEC_EACH(lane, &t->lanes) {
		evidence_release(&lane->evidence);
		time_spans_release(&lane->spans);
	}
	VEC_RELEASE(&t->lanes);
	VEC_RELEASE(&t->boots);
	VEC_RELEASE(&t->messages);
}

static int64_t bounded(uint64_t ns)
{
	return (int64_t)MIN(ns, TIME_MAX);
}

static bool known_and_equal(const char *a, const char *b)
{
	return a && text_equal(a, b);
}

/* The index of the capture's boot; `boots.len` if the timeline does not have that boot yet. */
static size_t find_boot(const struct timeline *t, const struct evidence *ev)
{
	VEC_EACH(lane, &t->lanes)
		if (known_and_equal(lane->evidence.host.boot_id, ev->host.boot_id))
			return lane->boot;
	return t->boots.len;
}

bool timeline_add(struct timeline *t, struct evidence *ev, struct time_spans *spans, struct err *e)
{
	const size_t boot = find_boot(t, ev);
	uint64_t wall_ns = 0;

	VEC_EACH(lane, &t->lanes)
		if (known_and_equal(lane->evidence.id, ev->id))
			return true; /* a second copy would have every message twice */
	if (!moment_parse(span_of(ev->time.wall), 0, &wall_ns, e))
		return err_set(e, ERR_DAMAGED, "its evidence has no time");
	const struct boot new_boot = {
		.first_lane = t->lanes.len,
		.to_wall_ns = bounded(wall_ns) - bounded(number_or(ev->time.monotonic_ns, 0)),
	};
	return VEC_PUSH(&t->lanes, e, (struct lane){ TAKE(*ev), TAKE(*spans), boot }) &&
	       (boot < t->boots.len || VEC_PUSH(&t->boots, e, new_boot));
}

static int64_t wall_of(const struct timeline *t, const struct lane *lane, uint64_t monotonic_ns)
{
	const struct boot *boot = &t->boots.items[lane->boot];

	return bounded(monotonic_ns) + boot->to_wall_ns + boot->correction_ns;
}

uint64_t timeline_moment(const struct timeline *t, const struct lane *lane, uint64_t monotonic_ns)
{
	return (uint64_t)MAX(wall_of(t, lane, monotonic_ns), 0);
}

/* A send or a receive that a program has marked. */
struct mark {
	const struct lane *lane;
	const struct time_span *span;
};

static int by_operation(const void *a, const void *b)
{
	const struct mark *x = a, *y = b;

	if (x->span->value != y->span->value)
		return compare_u64(x->span->value, y->span->value);
	if (x->lane != y->lane)
		return x->lane < y->lane ? -1 : 1;
	return x->span->kind != y->span->kind ? compare_u64(x->span->kind, y->span->kind)
					      : compare_u64(x->span->start_ns, y->span->start_ns);
}

/*
 * The first of the sends that `receiver` received: those of the one other process that sent, or
 * else the receiver's own. NULL if several other processes sent.
 */
static const struct mark *find_sends(const struct mark *first, const struct mark *end,
				     const struct lane *receiver)
{
	const struct mark *own = NULL, *other = NULL;

	for (const struct mark *m = first; m < end; m++) {
		if (m->span->kind != SPAN_SEND)
			continue;
		if (m->lane != receiver && other && other->lane != m->lane)
			return NULL;
		own = !own && m->lane == receiver ? m : own;
		other = !other && m->lane != receiver ? m : other;
	}
	return other ? other : own;
}

/* For the marks of one operation: a process's Nth receive matches the sender's Nth send. */
static bool pair_marks(struct timeline *t, const struct mark *first, const struct mark *end,
		       struct err *e)
{
	const struct mark *send = NULL;
	const struct lane *sender = NULL;

	for (const struct mark *m = first; m < end; m++) {
		if (m->span->kind != SPAN_RECEIVE)
			continue;
		if (m == first || m[-1].span->kind != SPAN_RECEIVE || m[-1].lane != m->lane) {
			send = find_sends(first, end, m->lane);
			sender = send ? send->lane : NULL;
		}
		if (!send || send == end || send->lane != sender || send->span->kind != SPAN_SEND)
			t->unmatched++;
		else if (!VEC_PUSH(&t->messages, e,
				   (struct message){ sender, m->lane, (send++)->span, m->span }))
			return false;
	}
	return true;
}

static bool pair_messages(struct timeline *t, struct err *e)
{
	VEC(struct mark) marks = { 0 };
	bool has_memory = true;

	VEC_EACH(lane, &t->lanes)
		VEC_EACH(s, &lane->spans)
			has_memory = has_memory && (s->kind < SPAN_SEND ||
						    VEC_PUSH(&marks, e, (struct mark){ lane, s }));
	VEC_SORT(&marks, by_operation);
	for (size_t first = 0, end = 0; has_memory && first < marks.len; first = end) {
		while (end < marks.len &&
		       marks.items[end].span->value == marks.items[first].span->value)
			end++;
		has_memory = pair_marks(t, marks.items + first, marks.items + end, e);
	}
	VEC_RELEASE(&marks);
	return has_memory;
}

/* How much too early a message is received, given that it takes at least a nanosecond. */
static int64_t earliness(const struct timeline *t, const struct message *m)
{
	return wall_of(t, m->from, m->send->start_ns) + 1 - wall_of(t, m->to, m->receive->start_ns);
}

bool timeline_order(struct timeline *t, struct err *e)
{
	if (!pair_messages(t, e))
		return false;
	/* Bellman-Ford: if any corrections satisfy all the messages, these rounds find them. */
	for (size_t round = 0; round < t->boots.len; round++)
		VEC_EACH(m, &t->messages) {
			struct boot *from = &t->boots.items[m->from->boot],
				    *to = &t->boots.items[m->to->boot];
			if (from == to)
				continue;
			from->has_message = to->has_message = true;
			to->correction_ns += MIN(MAX(earliness(t, m), 0),
						 (int64_t)TIME_MAX / 2 - to->correction_ns);
		}
	const int64_t first = t->boots.len > 0 ? t->boots.items[0].correction_ns : 0;
	VEC_EACH(boot, &t->boots)
		boot->correction_ns -= boot->has_message ? first : 0;
	return true;
}

size_t timeline_count_backwards(const struct timeline *t)
{
	size_t count = 0;

	VEC_EACH(m, &t->messages)
		count += earliness(t, m) > 1;
	return count;
}
