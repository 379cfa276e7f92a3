#include "collector/watch/alarms.h"

#include <math.h>

#include "base/sys/clock.h"

#define RATE_OVER_MIN (200 * MILLISECOND)

static void make_due(struct alarm *a, double value)
{
	if (a->due_at == 0) {
		a->due_at = clock_now();
		a->value = value;
	}
}

static void judge(struct alarm *a, const struct sample *s, uint64_t previous_ns)
{
	const struct condition *c = &a->condition;
	const double value = s->values[c->metric];

	if (c->kind == WHEN_EVERY && s->monotonic_ns - a->since >= c->duration_ns) {
		a->since = s->monotonic_ns - (s->monotonic_ns - a->since) % c->duration_ns;
		make_due(a, NAN);
	}
	if (c->kind > WHEN_BELOW)
		return;
	if (isnan(value) ||
	    (c->kind == WHEN_ABOVE ? value <= c->threshold : value >= c->threshold)) {
		a->since = a->due_at = 0;
		a->is_spent = a->was_dropped = false;
		return;
	}
	/* A rate has held since the sample before; a level is known only from this one. */
	a->since = a->since			     ? a->since
		   : c->metric <= METRIC_IO_PRESSURE ? previous_ns
						     : s->monotonic_ns;
	/* Samples come a little early or late, which must not cost a whole period. */
	if (!a->is_spent && s->monotonic_ns - a->since >= c->duration_ns - c->duration_ns / 50)
		make_due(a, value);
}

static void sample(struct target *t, struct sampler_round *round)
{
	uint32_t costly = 0;
	struct sample s;

	VEC_EACH(a, &t->alarms)
		costly |= 1U << a->condition.metric;
	t->is_there = t->is_there && sampler_sample(&t->sampler, costly, round, &s);
	VEC_EACH(a, &t->alarms) {
		if (t->is_there) {
			judge(a, &s, t->sampled_at);
		} else if (a->condition.kind != WHEN_OOM_KILL) {
			a->due_at = 0;
			a->since = a->condition.kind == WHEN_EVERY ? a->since : 0;
			a->is_spent = false;
			fd_release(&a->notifier);
		}
	}
	if (!t->is_there)
		return;
	t->sampled_at = s.monotonic_ns;
	ring_add(&t->ring, &s);
}

void alarms_sample(struct targets *all)
{
	SCOPED(sampler_round) round = { 0 };

	VEC_EACH(t, all)
		sample(t, &round);
}

void alarms_handle_notification(struct target *t, int fd, bool is_error)
{
	SCOPED(sampler_round) round = { 0 };

	/* The notifier of a cgroup that has been removed would wake us for ever. */
	VEC_EACH(a, &t->alarms)
		if (is_error && a->notifier == fd)
			fd_release(&a->notifier);
	if (deadline_passed(t->sampled_at + RATE_OVER_MIN))
		sample(t, &round);
}
