#include "collector/watch/targets.h"

#include "base/sys/clock.h"
#include "capture/sampler/members.h"

static void alarm_release(struct alarm *a)
{
	free(a->watch);
	fd_release(&a->notifier);
	oom_victim_release(&a->victim);
}

static void target_drop(struct target *t, int recorder)
{
	VEC_EACH(a, &t->alarms)
		alarm_release(a);
	VEC_RELEASE(&t->alarms);
	ring_delete(&t->ring, recorder);
	sampler_release(&t->sampler);
	process_release(&t->process);
	free(t->name);
}

void targets_release(struct targets *all)
{
	VEC_EACH(t, all)
		target_drop(t, all->recorder);
	VEC_RELEASE(all);
	fd_release(&all->recorder);
	sampler_limits_release(&all->limits);
}

struct target *targets_find(const struct targets *all, const char *name)
{
	VEC_EACH(t, all)
		if (strcmp(t->name, name) == 0)
			return t;
	return NULL;
}

bool targets_add(struct targets *all, const char *name, struct process *process,
		 struct target **out, struct err *e)
{
	SCOPED_FREE char *copy = strdup(name);

	if (!(copy || err_memory(e)) || !VEC_PUSH(all, e,
						  (struct target){ .name = TAKE(copy),
								   .process = TAKE(*process),
								   .sampled_at = clock_now() }))
		return false;
	*out = &all->items[all->len - 1];
	return true;
}

static void request_notification(const struct target *t, struct alarm *a)
{
	const struct condition *c = &a->condition;

	fd_release(&a->notifier);
	if (c->kind == WHEN_ABOVE && c->metric >= METRIC_CPU_PRESSURE &&
	    c->metric <= METRIC_IO_PRESSURE)
		a->notifier = sampler_notify_pressure(&t->sampler, c->metric, c->threshold);
}

static bool arm(struct target *t, const char *watch, const struct condition *c, struct err *e)
{
	VEC_EACH(a, &t->alarms)
		if (strcmp(a->watch, watch) == 0 && strcmp(a->condition.text, c->text) == 0) {
			a->is_wanted = true;
			return true;
		}
	SCOPED(alarm) a = { .watch = strdup(watch),
			    .condition = *c,
			    .since = c->kind == WHEN_EVERY ? clock_now() : 0,
			    .is_wanted = true };
	request_notification(t, &a);
	return (a.watch || err_memory(e)) && VEC_PUSH(&t->alarms, e, TAKE(a));
}

bool target_arm(struct target *t, const char *watch, const struct conditions *conditions,
		struct err *e)
{
	t->is_wanted = true;
	VEC_EACH(c, conditions)
		if (!arm(t, watch, c, e))
			return false;
	return true;
}

static void open_sampler(struct targets *all, struct target *t)
{
	t->is_there = t->process.pid > 0 ? sampler_open_process(&t->sampler, t->process.dir,
								&all->limits, ERR_IGNORED)
					 : sampler_open_cgroup(&t->sampler, t->name, &all->limits,
							       ERR_IGNORED);
	t->sampled_at = clock_now();
	t->kills = (struct kill_count){ .total = UNLIMITED, .logged_at = t->kills.logged_at };
	VEC_EACH(a, &t->alarms)
		request_notification(t, a);
}

bool target_open(struct targets *all, struct target *t, struct err *e)
{
	open_sampler(all, t);
	return !t->is_there || t->ring.fd > 0 ||
	       ring_open(&t->ring, all->recorder, t->name, all->ring_capacity, e) ||
	       err_about(e, "%s", t->name);
}

bool targets_are_full(const struct targets *all)
{
	size_t count = 0;

	VEC_EACH(t, all)
		count += t->is_there;
	return count >= TARGETS_MAX;
}

bool targets_give_up_empty(struct targets *all)
{
	VEC_EACH(t, all) {
		SCOPED(ids) members = { 0 };
		if (!t->is_there || t->process.pid > 0)
			continue;
		members_list(&t->sampler.cgroup, &members);
		if (members.len == 0) {
			t->is_there = false;
			return true;
		}
	}
	return false;
}

void targets_refresh(struct targets *all)
{
	sampler_limits_release(&all->limits);
	VEC_EACH(t, all)
		if (t->is_there)
			sampler_refresh(&t->sampler, &all->limits);
}

void targets_follow_moves(struct targets *all)
{
	VEC_EACH(t, all)
		if (t->is_there && sampler_has_moved(&t->sampler))
			open_sampler(all, t);
}

static void drop_unwanted_alarms(struct target *t)
{
	size_t kept = 0;

	VEC_EACH(a, &t->alarms) {
		if (a->is_wanted)
			t->alarms.items[kept++] = *a;
		else
			alarm_release(a);
	}
	t->alarms.len = kept;
}

static bool has_unreported_kill(const struct target *t)
{
	VEC_EACH(a, &t->alarms)
		if (a->due_at > 0 && a->condition.kind == WHEN_OOM_KILL)
			return true;
	return false;
}

static bool may_come_back(const struct target *t)
{
	return !t->is_there && t->is_wanted && t->process.pid == 0;
}

/* Of the cgroups that may come back, gives up all but the GONE_MAX that went last. */
static void limit_gone(struct targets *all)
{
	for (;;) {
		struct target *oldest = NULL;
		size_t count = 0;
		VEC_EACH(t, all) {
			count += may_come_back(t);
			if (may_come_back(t) && (!oldest || t->sampled_at < oldest->sampled_at))
				oldest = t;
		}
		if (!oldest || count <= GONE_MAX)
			return;
		oldest->is_wanted = false;
	}
}

void targets_sweep(struct targets *all, uint64_t timeout_ns)
{
	size_t kept = 0;

	limit_gone(all);
	VEC_EACH(t, all) {
		drop_unwanted_alarms(t);
		if (has_unreported_kill(t) || (t->is_there && t->is_wanted)) {
			all->items[kept++] = *t;
		} else if (may_come_back(t) &&
			   !deadline_passed(add_capped(t->sampled_at, timeout_ns))) {
			/* Its open files would keep the kernel from freeing the cgroup. */
			sampler_release(&t->sampler);
			all->items[kept++] = *t;
		} else {
			target_drop(t, all->recorder);
		}
	}
	all->len = kept;
}
