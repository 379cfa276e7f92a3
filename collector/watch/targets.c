#include "collector/watch/targets.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "collector/target.h"

static void alarm_release(struct alarm *a)
{
	free(a->watch);
	fd_release(&a->notifier);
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
	ids_release(&all->examined);
	ids_release(&all->recent);
}

static void request_notification(const struct target *t, struct alarm *a)
{
	const struct condition *c = &a->condition;

	if (a->notifier <= 0 && c->kind == WHEN_ABOVE && c->metric >= METRIC_CPU_PRESSURE &&
	    c->metric <= METRIC_IO_PRESSURE)
		a->notifier = sampler_notify_pressure(&t->sampler, c->metric, c->threshold);
}

bool target_reopen(struct target *t)
{
	const bool was_there = t->is_there;

	t->opened_at = clock_now();
	t->is_there = t->process.dir > 0
			      ? sampler_open_process(&t->sampler, t->process.dir, ERR_IGNORED)
			      : sampler_open_cgroup(&t->sampler, t->name, ERR_IGNORED);
	if (t->is_there && !was_there) {
		t->sampler.last.at_ns = 0;
		t->sampled_at = t->opened_at;
		t->oom_kills = sampler_oom_kills(&t->sampler);
	}
	VEC_EACH(a, &t->alarms)
		request_notification(t, a);
	return t->is_there;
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

struct search {
	struct targets *all;
	const struct section *watch;
	struct conditions conditions;
};

static void search_release(struct search *s)
{
	conditions_release(&s->conditions);
}

/* `process` is taken, if it is open and the target is new. */
static bool want(struct search *s, const char *name, struct process *process, struct err *e)
{
	struct targets *all = s->all;
	struct target *t = NULL;

	VEC_EACH(known, all)
		t = strcmp(known->name, name) == 0 ? known : t;
	all->is_overfull = all->is_overfull || (!t && all->len == TARGETS_MAX);
	if (!t && all->len == TARGETS_MAX)
		return true;
	if (!t) {
		SCOPED_FREE char *copy = strdup(name);
		if (!(copy || err_memory(e)) ||
		    !VEC_PUSH(all, e,
			      (struct target){ .name = TAKE(copy), .process = TAKE(*process) }))
			return false;
		t = &all->items[all->len - 1];
	}
	t->is_wanted = true;
	if (!t->is_there)
		target_reopen(t);
	VEC_EACH(c, &s->conditions)
		if (!arm(t, s->watch->name, c, e))
			return false;
	return t->ring.fd > 0 || ring_open(&t->ring, all->recorder, name, all->ring_capacity, e) ||
	       err_about(e, "%s", name);
}

static bool want_process(struct search *s, struct process *p, struct err *e)
{
	return want(s, recorder_process_name((uint64_t)p->pid, p->start_ticks).text, p, e);
}

/* The pattern may begin at the mount point, and need not begin with a slash. */
static bool find_cgroups(struct search *s, const char *pattern, struct err *e)
{
	SCOPED(cgroup) root = { 0 };
	struct span rest = span_of(pattern);
	glob_t found = { 0 };

	if (!cgroup_open_path(&root, "/", e))
		return false;
	const struct path mount = cgroup_folder(
		&root, root.places[CGROUP_UNIFIED].mount ? CGROUP_UNIFIED : CGROUP_CPUACCT);
	span_skip(&rest, mount.text);
	span_skip(&rest, "/");
	span_chop(&rest, "/");
	bool fine = *mount.text || err_set(e, ENOENT, "no cgroup hierarchy is mounted here");
	if (fine)
		glob(path_format("%s/%.*s", mount.text, SPAN_ARG(rest)).text,
		     GLOB_ONLYDIR | GLOB_MARK | GLOB_NOESCAPE, NULL, &found);
	for (size_t i = 0; fine && i < found.gl_pathc; i++) {
		struct span path = span_from(span_of(found.gl_pathv[i]), strlen(mount.text));
		if (span_chop(&path, "/"))
			fine = want(s,
				    path.len > 1 ? path_format("%.*s", SPAN_ARG(path)).text : "/",
				    &(struct process){ 0 }, e);
	}
	globfree(&found);
	return fine;
}

/* A unit or container is watched as its cgroup. */
static bool examine(struct search *s, pid_t pid, struct err *e)
{
	static const enum setting_id keys[] = { [TARGET_NAME] = SET_NAME,
						[TARGET_UNIT] = SET_UNIT,
						[TARGET_CONTAINER] = SET_CONTAINER };
	SCOPED(process) p = { 0 };
	SCOPED(buf) membership = { 0 };

	for (enum target_kind kind = 0; kind < ARRAY_LEN(keys); kind++)
		VEC_EACH(text, &s->watch->values[keys[kind]].texts) {
			if (p.dir <= 0 && (pid == getpid() || !process_open(&p, pid, ERR_IGNORED) ||
					   process_status(&p, "PPid:") == (uint64_t)getpid()))
				return true;
			if (!target_matches(&p, kind, *text))
				continue;
			if (kind == TARGET_NAME)
				return want_process(s, &p, e);
			ignore_result(io_read_file(p.dir, "cgroup", MIB, &membership, ERR_IGNORED));
			const struct span path = cgroup_main_path(buf_span(&membership));
			return path.len == 0 || want(s, path_format("%.*s", SPAN_ARG(path)).text,
						     &(struct process){ 0 }, e);
		}
	return true;
}

static bool search_for(struct targets *all, const struct section *watch, const struct ids *pids,
		       struct err *e)
{
	SCOPED(search) s = { all, watch, { 0 } };
	SCOPED(process) named = { 0 };

	VEC_EACH(text, &watch->values[SET_WHEN].texts)
		if (!conditions_parse(&s.conditions, *text, e))
			return false;
	VEC_EACH(pattern, &watch->values[SET_CGROUP].texts)
		if (!find_cgroups(&s, *pattern, e))
			return false;
	VEC_EACH(pid, pids)
		if (!examine(&s, *pid, e))
			return false;
	/* Only the process that had the PID at first is meant. */
	const struct value *pid = &watch->values[SET_PID];
	VEC_EACH(t, all)
		if (pid->is_set && t->process.pid == (pid_t)pid->amount.value)
			return want(&s, t->name, &named, e);
	return !pid->is_set || !process_open(&named, (pid_t)pid->amount.value, ERR_IGNORED) ||
	       want_process(&s, &named, e);
}

/* A new process is looked at twice, since it may not have become its program yet. */
static bool list_unexamined(struct targets *all, bool is_full, struct ids *out, struct err *e)
{
	SCOPED(ids) now = { 0 };
	size_t at = 0;

	if (!ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &now, e))
		return false;
	VEC_EACH(pid, &now) {
		while (at < all->examined.len && all->examined.items[at] < *pid)
			at++;
		if ((is_full || at == all->examined.len || all->examined.items[at] != *pid) &&
		    !VEC_PUSH(out, e, *pid))
			return false;
	}
	ids_release(&all->examined);
	all->examined = TAKE(all->recent);
	all->recent = TAKE(now);
	return true;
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

bool targets_search(struct targets *all, const struct section *watches, size_t count, bool is_full,
		    struct err *e)
{
	SCOPED(ids) pids = { 0 };
	bool wants_processes = false;

	for (const struct section *w = watches; w < watches + count; w++)
		wants_processes = wants_processes ||
				  (w->kind == IN_WATCH &&
				   (w->values[SET_NAME].is_set || w->values[SET_UNIT].is_set ||
				    w->values[SET_CONTAINER].is_set));
	if (wants_processes && !list_unexamined(all, is_full, &pids, e))
		return false;
	VEC_EACH(t, all) {
		t->is_wanted = t->is_wanted && (!is_full || !t->is_there);
		VEC_EACH(a, &t->alarms)
			a->is_wanted = a->is_wanted && (!is_full || !t->is_there);
	}
	for (const struct section *w = watches; w < watches + count; w++)
		if (w->kind == IN_WATCH && !search_for(all, w, &pids, e))
			return false;
	VEC_EACH(t, all)
		drop_unwanted_alarms(t);
	return true;
}

void targets_sweep(struct targets *all, uint64_t timeout_ns)
{
	size_t kept = 0;

	VEC_EACH(t, all) {
		bool has_unreported_kill = false;
		VEC_EACH(a, &t->alarms)
			has_unreported_kill = has_unreported_kill ||
					      (a->due_at > 0 && a->condition.kind == WHEN_OOM_KILL);
		if (has_unreported_kill ||
		    (t->is_wanted &&
		     (t->is_there || (t->process.dir <= 0 &&
				      !deadline_passed(add_capped(t->sampled_at, timeout_ns))))))
			all->items[kept++] = *t;
		else
			target_drop(t, all->recorder);
	}
	all->len = kept;
}
