#include "collector/watch/search.h"

#include <fnmatch.h>
#include <glob.h>

#include "capture/sampler/members.h"
#include "collector/target.h"

static const struct workload_key {
	enum setting_id id;
	enum target_kind kind;
} workload_keys[] = { { SET_UNIT, TARGET_UNIT }, { SET_CONTAINER, TARGET_CONTAINER } };

struct search {
	struct targets *all;
	struct cgroup root;
	const struct section *watch; /* the one whose turn it is */
	struct conditions conditions;
	bool finds_only_new; /* the last search would have found any cgroup that was there */
	bool is_overfull, has_no_empty_target;
	struct err fault; /* the last */
};

static void search_release(struct search *s)
{
	cgroup_release(&s->root);
	conditions_release(&s->conditions);
}

void searcher_release(struct searcher *s)
{
	census_release(&s->census);
}

static bool any_sets(struct watches watches, enum setting_id id)
{
	VEC_EACH(watch, &watches)
		if (watch->kind == IN_WATCH && watch->values[id].is_set)
			return true;
	return false;
}

static bool turn_to(struct search *s, const struct section *watch)
{
	if (watch->kind != IN_WATCH)
		return false;
	s->watch = watch;
	s->conditions.len = 0;
	VEC_EACH(text, &watch->values[SET_WHEN].texts)
		if (!conditions_parse(&s->conditions, *text, &s->fault))
			return false;
	return true;
}

/* Gives a target the watch's alarms. It takes `process` if the target is new. NULL on failure. */
static struct target *want(struct search *s, const char *name, struct process *process)
{
	struct target *t = targets_find(s->all, name);

	return (t || targets_add(s->all, name, process, &t, &s->fault)) &&
			       target_arm(t, s->watch->name, &s->conditions, &s->fault)
		       ? t
		       : NULL;
}

/* At the limit, an empty cgroup gives way to a process, or to a cgroup (`folder`) that has one. */
static bool make_room(struct search *s, const char *folder)
{
	if (!targets_are_full(s->all))
		return true;
	s->is_overfull = true;
	if (s->has_no_empty_target || (folder && !members_exist(folder)))
		return false;
	s->has_no_empty_target = !targets_give_up_empty(s->all);
	return !s->has_no_empty_target;
}

/* Returns whether the process is now a target. */
static bool want_process(struct search *s, pid_t pid)
{
	SCOPED(process) p = { 0 };

	if (!process_open(&p, pid, ERR_IGNORED))
		return false;
	const struct path name = recorder_process_name((uint64_t)p.pid, p.start_ticks);
	const bool is_new = !targets_find(s->all, name.text);
	struct target *t = !is_new || make_room(s, NULL) ? want(s, name.text, &p) : NULL;
	if (t && is_new)
		ignore_result(target_open(s->all, t, &s->fault));
	return t != NULL;
}

static void want_cgroup(struct search *s, const char *mount, struct span folder)
{
	const struct span path = span_from(folder, strlen(mount));
	const struct path name = path_format("%s%.*s", path.len > 0 ? "" : "/", SPAN_ARG(path));
	const struct target *known = targets_find(s->all, name.text);

	if (!(known && known->is_there) &&
	    !make_room(s, path_format("%s%s", mount, name.text).text))
		return;
	struct target *t = want(s, name.text, &(struct process){ 0 });
	if (!t || t->is_there)
		return;
	ignore_result(target_open(s->all, t, &s->fault));
	if (s->finds_only_new)
		t->kills.total = 0;
}

/* A pattern may begin at a mount point, and need not begin with a slash. The result does. */
static struct path pattern_from_root(const struct search *s, const char *pattern)
{
	struct span rest = span_of(pattern);

	ARRAY_EACH(hierarchy, member_hierarchies)
		if (s->root.places[*hierarchy].mount &&
		    span_skip(&rest, s->root.places[*hierarchy].mount))
			break;
	span_skip(&rest, "/");
	span_chop(&rest, "/");
	return path_format("/%.*s", SPAN_ARG(rest));
}

static void find_by_pattern(struct search *s, const char *mount, const char *pattern)
{
	glob_t found = { 0 };

	glob(path_format("%s%s", mount, pattern_from_root(s, pattern).text).text,
	     GLOB_ONLYDIR | GLOB_MARK | GLOB_NOESCAPE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct span folder = span_of(found.gl_pathv[i]);
		if (span_chop(&folder, "/"))
			want_cgroup(s, mount, folder);
	}
	globfree(&found);
}

/* A unit or container is watched as its outermost cgroup. */
static bool is_named_workload(const struct section *watch, struct span path)
{
	struct span parent = path;
	const struct span step = span_cut_last(&parent, '/');

	ARRAY_EACH(key, workload_keys)
		VEC_EACH(text, &watch->values[key->id].texts)
			if (span_has(step, *text) &&
			    target_matches_cgroup(path, key->kind, *text) &&
			    !target_matches_cgroup(parent, key->kind, *text))
				return true;
	return false;
}

static void find_cgroups_in(struct search *s, struct watches watches, const char *mount)
{
	SCOPED(strings) folders = { 0 };

	if (any_sets(watches, SET_UNIT) || any_sets(watches, SET_CONTAINER))
		cgroup_list(mount, &folders);
	VEC_EACH(watch, &watches) {
		if (!turn_to(s, watch))
			continue;
		VEC_EACH(pattern, &watch->values[SET_CGROUP].texts)
			find_by_pattern(s, mount, *pattern);
		VEC_EACH(folder, &folders)
			if (is_named_workload(watch, span_from(span_of(*folder), strlen(mount))))
				want_cgroup(s, mount, span_of(*folder));
	}
}

static void find_cgroups(struct search *s, struct watches watches)
{
	bool has_hierarchy = false;

	if (!cgroup_open_path(&s->root, "/", &s->fault))
		return;
	ARRAY_EACH(hierarchy, member_hierarchies) {
		const char *mount = s->root.places[*hierarchy].mount;
		if (mount)
			find_cgroups_in(s, watches, mount);
		has_hierarchy = has_hierarchy || mount;
	}
	if (!has_hierarchy)
		err_format(&s->fault, ENOENT, "no cgroup hierarchy is mounted here");
}

static bool has_named_program(const struct section *watch, const struct process *p)
{
	VEC_EACH(name, &watch->values[SET_NAME].texts)
		if (target_matches(p, TARGET_NAME, *name))
			return true;
	return false;
}

/* Returns whether the process needs no further look: it is a target, or a kernel thread. */
static bool find_by_name(struct search *s, struct watches watches, pid_t pid)
{
	SCOPED(process) p = { 0 };
	bool is_target = false;
	struct err e;

	if (!process_open(&p, pid, &e))
		return e.code == EINVAL;
	if (pid == getpid() || process_status(&p, "PPid:") == (uint64_t)getpid())
		return false;
	VEC_EACH(watch, &watches)
		if (has_named_program(watch, &p) && turn_to(s, watch))
			is_target = want_process(s, pid) || is_target;
	return is_target;
}

static const struct target *target_of_pid(const struct targets *all, pid_t pid)
{
	VEC_EACH(t, all)
		if (t->process.pid == pid)
			return t;
	return NULL;
}

/* Only the process that had the PID at first is meant. */
static void find_by_pids(struct search *s)
{
	uint64_t pid = 0;

	VEC_EACH(text, &s->watch->values[SET_PID].texts) {
		if (!span_to_u64(span_of(*text), 10, &pid))
			continue;
		const struct target *known = target_of_pid(s->all, (pid_t)pid);
		if (known)
			want(s, known->name, &(struct process){ 0 });
		else
			want_process(s, (pid_t)pid);
	}
}

static void unwant_present(struct targets *all)
{
	VEC_EACH(t, all) {
		t->is_wanted = t->is_wanted && !t->is_there;
		VEC_EACH(a, &t->alarms)
			a->is_wanted = a->is_wanted && !t->is_there;
	}
}

static bool outcome_of(const struct search *s, struct err *e)
{
	return s->fault.code == 0 || err_set(e, s->fault.code, "%s", s->fault.text);
}

bool search_targets(struct searcher *searcher, struct targets *all, struct watches watches,
		    bool is_full, struct err *e)
{
	SCOPED(search) s = { all, .finds_only_new = !is_full && !searcher->is_overfull };
	SCOPED(ids) candidates = { 0 };

	if (any_sets(watches, SET_NAME) && !census_take(&searcher->census, is_full, &candidates, e))
		return false;
	if (is_full)
		unwant_present(all);
	VEC_EACH(watch, &watches)
		if (turn_to(&s, watch))
			find_by_pids(&s);
	VEC_EACH(pid, &candidates)
		if (find_by_name(&s, watches, *pid))
			census_settle(&searcher->census, *pid);
	if (any_sets(watches, SET_CGROUP) || any_sets(watches, SET_UNIT) ||
	    any_sets(watches, SET_CONTAINER))
		find_cgroups(&s, watches);
	searcher->is_overfull = s.is_overfull;
	return outcome_of(&s, e);
}

static bool names_cgroup(const struct search *s, const char *path)
{
	VEC_EACH(pattern, &s->watch->values[SET_CGROUP].texts)
		if (fnmatch(pattern_from_root(s, *pattern).text, path,
			    FNM_PATHNAME | FNM_PERIOD | FNM_NOESCAPE) == 0)
			return true;
	return is_named_workload(s->watch, span_of(path));
}

static bool names_comm(const struct section *watch, const char *comm)
{
	VEC_EACH(name, &watch->values[SET_NAME].texts)
		if (!strchr(*name, '/') && strncmp(*name, comm, VICTIM_COMM_LEN) == 0)
			return true;
	return false;
}

static void find_victim(struct search *s, const struct oom_victim *victim)
{
	for (struct span rest = span_of(victim->cgroup); rest.len > 1; span_cut_last(&rest, '/')) {
		const struct path path = path_format("%.*s", SPAN_ARG(rest));
		if (names_cgroup(s, path.text))
			want(s, path.text, &(struct process){ 0 });
	}
	if (names_comm(s->watch, victim->comm)) {
		const struct target *known = target_of_pid(s->all, victim->pid);
		want(s, known ? known->name : path_format("pid %d", victim->pid).text,
		     &(struct process){ .pid = victim->pid });
	}
}

static bool has_oom_kill(const struct conditions *conditions)
{
	VEC_EACH(c, conditions)
		if (c->kind == WHEN_OOM_KILL)
			return true;
	return false;
}

bool search_victim(struct targets *all, struct watches watches, const struct oom_victim *victim,
		   struct err *e)
{
	SCOPED(search) s = { all };

	if (!cgroup_open_path(&s.root, "/", e))
		return false;
	VEC_EACH(watch, &watches)
		if (turn_to(&s, watch) && has_oom_kill(&s.conditions))
			find_victim(&s, victim);
	return outcome_of(&s, e);
}
