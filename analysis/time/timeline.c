#include "analysis/time/timeline.h"

#include "base/data/units.h"

/* No clock is that far out, and sums of such times cannot overflow. */
#define TIME_MAX (UINT64_C(1) << 61)

void timeline_release(struct timeline *t)
{
	VEC_EACH(s, &t->lanes) {
		json_decref(s->evidence);
		time_spans_release(&s->spans);
	}
	VEC_RELEASE(&t->lanes);
	VEC_RELEASE(&t->boots);
	VEC_RELEASE(&t->messages);
}

static int64_t bounded(uint64_t ns)
{
	return (int64_t)MIN(ns, TIME_MAX);
}

bool timeline_add(struct timeline *t, json_t *evidence, struct time_spans *spans, struct err *e)
{
	size_t boot = 0;
	uint64_t wall = 0;

	VEC_EACH(known, &t->lanes)
		if (json_equal(json_at(known->evidence, "id"), json_at(evidence, "id")))
			return true; /* a second copy would have every message twice */
	while (boot < t->boots.len &&
	       !json_equal(json_at(t->boots.items[boot].evidence, "host/boot_id"),
			   json_at(evidence, "host/boot_id")))
		boot++;
	if (!moment_parse(span_of(json_text(evidence, "time/wall")), 0, &wall, e))
		return err_set(e, ERR_DAMAGED, "its evidence has no time");
	if (!VEC_PUSH(&t->lanes, e, (struct lane){ json_incref(evidence), TAKE(*spans), boot }))
		return false;
	return boot < t->boots.len ||
	       VEC_PUSH(&t->boots, e,
			(struct boot){ .evidence = evidence,
				       .to_wall_ns = bounded(wall) -
						     bounded(json_count_or(
							     evidence, "time/monotonic_ns", 0)) });
}

static int64_t wall_of(const struct timeline *t, const struct lane *s, uint64_t monotonic_ns)
{
	const struct boot *boot = &t->boots.items[s->boot];

	return bounded(monotonic_ns) + boot->to_wall_ns + boot->correction_ns;
}

uint64_t timeline_moment(const struct timeline *t, const struct lane *s, uint64_t monotonic_ns)
{
	return (uint64_t)MAX(wall_of(t, s, monotonic_ns), 0);
}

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

/* The first of the sends that `receiver` heard: those of the one other process that sent, or else
 * its own. */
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

/* For the marks of one operation: a process's Nth receive is of the sender's Nth send. */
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
	bool fine = true;

	VEC_EACH(lane, &t->lanes)
		VEC_EACH(s, &lane->spans)
			fine = fine && (s->kind < SPAN_SEND ||
					VEC_PUSH(&marks, e, (struct mark){ lane, s }));
	VEC_SORT(&marks, by_operation);
	for (size_t first = 0, end = 0; fine && first < marks.len; first = end) {
		while (end < marks.len &&
		       marks.items[end].span->value == marks.items[first].span->value)
			end++;
		fine = pair_marks(t, marks.items + first, marks.items + end, e);
	}
	VEC_RELEASE(&marks);
	return fine;
}

/* How much too early it is received. A message takes at least a nanosecond. */
static int64_t earliness(const struct timeline *t, const struct message *m)
{
	return wall_of(t, m->from, m->send->start_ns) + 1 - wall_of(t, m->to, m->receive->start_ns);
}

bool timeline_order(struct timeline *t, struct err *e)
{
	if (!pair_messages(t, e))
		return false;
	/* Bellman and Ford: if any corrections satisfy all the messages, this many rounds find
	 * them. */
	for (size_t round = 0; round < t->boots.len; round++)
		VEC_EACH(m, &t->messages) {
			struct boot *from = &t->boots.items[m->from->boot],
				    *to = &t->boots.items[m->to->boot];
			if (from == to)
				continue;
			from->is_tied = to->is_tied = true;
			to->correction_ns += MIN(MAX(earliness(t, m), 0),
						 (int64_t)TIME_MAX / 2 - to->correction_ns);
		}
	const int64_t first = t->boots.len > 0 ? t->boots.items[0].correction_ns : 0;
	VEC_EACH(boot, &t->boots)
		boot->correction_ns -= boot->is_tied ? first : 0;
	return true;
}

json_t *timeline_account(const struct timeline *t)
{
	json_t *account = json_object();
	json_t *clocks = json_list(account, "clocks"), *unordered = json_list(account, "unordered");
	size_t backwards = 0;

	VEC_EACH(boot, &t->boots) {
		json_t *clock = json_append_object(clocks);
		json_put_from_as(clock, "hostname", boot->evidence, "host/hostname");
		json_put_from_as(clock, "boot_id", boot->evidence, "host/boot_id");
		json_put(clock, "correction_ns", json_integer(boot->correction_ns));
		if (t->boots.len > 1 && !boot->is_tied)
			json_array_append_new(
				unordered,
				json_sprintf("no message ties %s to another host, so it is placed "
					     "by its wall clock alone%s",
					     json_text_or(boot->evidence, "host/hostname", "?"),
					     json_is_true(json_at(boot->evidence,
								  "time/ntp_synchronized"))
						     ? ""
						     : ", which was not synchronized"));
	}
	VEC_EACH(m, &t->messages)
		backwards += earliness(t, m) > 1;
	if (backwards > 0)
		json_array_append_new(unordered,
				      json_sprintf("%zu receives still precede their sends, since "
						   "no fixed correction fits all messages",
						   backwards));
	if (t->unmatched > 0)
		json_array_append_new(
			unordered,
			json_sprintf(
				"%lu receives have no send, or sends in several other processes",
				t->unmatched));
	json_put_count(account, "messages", t->messages.len);
	return account;
}
