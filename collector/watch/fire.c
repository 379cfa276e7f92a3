#include "collector/watch/fire.h"

#include <math.h>
#include <unistd.h>

#include "base/sys/secret.h"
#include "capture/sampler/members.h"
#include "collector/entry/oom.h"
#include "collector/entry/snapshot.h"

static struct trigger describe(const struct firing *f)
{
	const struct condition *c = &f->alarm->condition;
	struct trigger trigger = { f->alarm->watch, c->text, f->target->name,
				   number_of(f->alarm->due_at) };

	if (c->kind == WHEN_OOM_KILL)
		trigger.oom_kills = number_of((uint64_t)f->alarm->value);
	if (c->kind > WHEN_BELOW)
		return trigger;
	trigger.metric = metric_key(c->metric);
	trigger.value = real_of(round(f->alarm->value * 100) / 100);
	trigger.threshold = real_of(c->threshold);
	return trigger;
}

static bool is_about_memory(const struct condition *c)
{
	return c->kind == WHEN_ABOVE &&
	       (c->metric == METRIC_MEMORY || c->metric == METRIC_MEMORY_SHARE ||
		c->metric == METRIC_MEMORY_PRESSURE);
}

static bool choose_process(const struct firing *f, struct trigger *trigger, struct arena *arena,
			   pid_t *out, struct err *e)
{
	SCOPED(process) now = { 0 };
	const struct process *watched = &f->target->process;

	*out = watched->pid;
	if (watched->pid > 0)
		return (process_open(&now, watched->pid, e) &&
			now.start_ticks == watched->start_ticks) ||
		       err_set(e, ESRCH, "process %d has ended", watched->pid);
	const struct ranked_processes ranked =
		members_rank(&f->target->sampler.cgroup, f->alarm->condition.metric, arena);
	if (ranked.len == 0)
		return err_set(e, ESRCH, "%s has no process", f->target->name);
	*out = (pid_t)ranked.items[0].pid;
	trigger->others =
		(struct ranked_processes){ ranked.items + 1, ranked.len - 1, .is_known = true };
	return true;
}

static bool record_kill(const struct firing *f, const struct request *request, struct err *e)
{
	const struct target *t = f->target;
	const char *own = cgroup_path(&t->sampler.cgroup, CGROUP_MEMORY);

	if (f->alarm->victim.cgroup)
		return oom_record(request, &f->alarm->victim, e);
	return oom_record_unnamed(request, &t->sampler.cgroup,
				  t->process.pid > 0 && own ? own : t->name, e);
}

static bool capture(const struct firing *f, struct err *e)
{
	struct section flags = *f->watch; /* borrowed */
	struct request request = *f->request;
	struct trigger trigger = describe(f);
	SCOPED(arena) arena = { 0 };
	struct snapshot_options options = snapshot_options_of(&flags, request.config);

	request.flags = &flags;
	request.trigger = &trigger;
	if (f->alarm->condition.kind == WHEN_OOM_KILL)
		return record_kill(f, &request, e);
	/* A stage or a clone would use more of what is short, and a leak outruns an interval. */
	if (is_about_memory(&f->alarm->condition)) {
		flags.values[SET_STAGING] = (struct value){ .is_set = true };
		options.method = PAUSE_TO_COPY;
		options.interval_ns =
			flags.values[SET_FOR].is_set || recording_is_wanted(options.recording) ||
					f->alarm->condition.metric == METRIC_MEMORY_PRESSURE
				? options.interval_ns
				: 0;
	}
	return choose_process(f, &trigger, &arena, &options.pid, e) &&
	       snapshot_take(&request, options, e);
}

static void run(int socket, void *context)
{
	const struct firing *f = context;
	struct err e;

	secret_lock_all();
	outcome_send(socket, capture(f, &e) && f->approve(f->request->context, &e) ? NULL : &e, 0);
}

bool fire(struct child *c, struct firing f, struct err *e)
{
	static const int kept[] = { STDOUT_FILENO, STDERR_FILENO };

	return child_start(c, &(struct child_task){ run, &f, kept, ARRAY_LEN(kept) }, e);
}
