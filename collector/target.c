#include "collector/target.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/data/json.h"
#include "capture/cgroup.h"
#include "capture/process.h"
#include "capture/survey/mask.h"
#include "capture/workload/workload.h"

enum { COMM_LEN = 15, ID_PREFIX_MIN = 4 };

static struct span read_text(const struct process *p, const char *name, struct buf *into)
{
	ignore_result(io_read_file(p->dir, name, 64 * KIB, into, ERR_IGNORED));
	return buf_span(into);
}

static bool has_name(const struct process *p, const char *name)
{
	SCOPED(buf) stat = { 0 };
	SCOPED(buf) cmdline = { 0 };
	struct path exe = { "" };
	const struct span comm =
		stat_name(read_text(p, path_format("task/%d/stat", p->pid).text, &stat));

	ignore_result(io_read_link(p->dir, "exe", &exe, ERR_IGNORED));
	struct span path = span_of(exe.text);
	span_chop(&path, " (deleted)");
	if (strchr(name, '/')) {
		SCOPED_FREE char *real = realpath(name, NULL);
		return span_is(path, real ? real : name);
	}
	struct span first = span_string(read_text(p, "cmdline", &cmdline));
	return span_equal(comm, span_slice(span_of(name), 0, COMM_LEN)) ||
	       span_is(span_cut_last(&path, '/'), name) ||
	       span_is(span_cut_last(&first, '/'), name);
}

/* "web" names web.service too. */
static bool is_unit(const char *unit, const char *text)
{
	struct span rest = span_of(unit);

	return unit && span_skip(&rest, text) && (rest.len == 0 || span_is(rest, ".service"));
}

bool target_matches_cgroup(struct span path, enum target_kind kind, const char *text)
{
	SCOPED(arena) arena = { 0 };
	struct process_info workload = { 0 };

	workload_describe(&workload, path, &arena);
	if (kind == TARGET_CONTAINER)
		return strlen(text) >= ID_PREFIX_MIN &&
		       span_starts(span_of(workload.container.id), text);
	return is_unit(workload.unit, text) || is_unit(workload.user_unit, text);
}

bool target_matches(const struct process *p, enum target_kind kind, const char *text)
{
	SCOPED(buf) membership = { 0 };

	if (kind == TARGET_NAME)
		return has_name(p, text);
	return target_matches_cgroup(cgroup_main_path(read_text(p, "cgroup", &membership)), kind,
				     text);
}

struct match {
	uint64_t pid, parent;
	const char *line; /* for a list of candidates */
};

struct matches {
	struct arena arena;
	LIST(struct match) list; /* in the order of their PIDs */
};

static void matches_release(struct matches *m)
{
	arena_release(&m->arena);
}

static const char *describe(const struct process *p, struct arena *arena)
{
	enum { ARGUMENTS_SHOWN = 16 };
	SCOPED(buf) cmdline = { 0 };
	SCOPED(buf) line = { 0 };
	const struct texts arguments =
		mask_arguments(read_text(p, "cmdline", &cmdline), ARGUMENTS_SHOWN, arena);

	VEC_EACH(argument, &arguments)
		buf_printf(&line, " %s", *argument);
	return arena_printf(arena, "%7d  uid %-5u %.100s", p->pid, p->uids[ID_REAL],
			    buf_text(&line));
}

static bool find_matches(enum target_kind kind, const char *text, struct matches *out,
			 struct err *e)
{
	SCOPED(ids) pids = { 0 };

	if (!ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &pids, e))
		return false;
	VEC_EACH(pid, &pids) {
		SCOPED(process) p = { 0 };
		if (*pid != getpid() && process_open(&p, *pid, ERR_IGNORED) &&
		    target_matches(&p, kind, text))
			LIST_PUSH(&out->arena, &out->list,
				  (struct match){ (uint64_t)*pid, process_status(&p, "PPid:"),
						  describe(&p, &out->arena) });
	}
	return arena_check(&out->arena, e);
}

static bool has_parent_among(const struct matches *all, const struct match *m)
{
	const struct match *parent = VEC_FLOOR(&all->list, pid, m->parent);

	return parent && parent->pid == m->parent;
}

static const char *const relations[] = { [TARGET_NAME] = "is named",
					 [TARGET_UNIT] = "is in the unit",
					 [TARGET_CONTAINER] =
						 "is in a container whose id begins with" };

bool target_find_all(enum target_kind kind, const char *text, struct ids *out, struct err *e)
{
	SCOPED(matches) matches = { 0 };

	if (!find_matches(kind, text, &matches, e))
		return false;
	VEC_EACH(match, &matches.list)
		if (!VEC_PUSH(out, e, (pid_t)match->pid))
			return false;
	return out->len > 0 || err_set(e, ESRCH, "no process %s %s", relations[kind], text);
}

bool target_find(enum target_kind kind, const char *text, pid_t *out, struct strings *candidates,
		 struct err *e)
{
	SCOPED(matches) matches = { 0 };
	uint64_t found = 0;

	if (kind == TARGET_NAME && span_only(span_of(text), "0123456789")) {
		if (!span_to_u64(span_of(text), 10, &found) || found == 0 || found > INT32_MAX)
			return err_set(e, ESRCH, "there is no process %s", text);
		*out = (pid_t)found;
		return true;
	}
	if (!find_matches(kind, text, &matches, e))
		return false;
	VEC_EACH(match, &matches.list) {
		if (kind != TARGET_NAME && has_parent_among(&matches, match))
			continue;
		found = match->pid;
		if (!strings_add(candidates, span_of(match->line), e))
			return false;
	}
	if (candidates->len > 1)
		return err_set(e, ERR_USAGE, "more than one process %s %s; give the PID of one",
			       relations[kind], text);
	if (candidates->len == 0)
		return err_set(e, ESRCH, "no process %s %s", relations[kind], text);
	strings_release(candidates);
	*out = (pid_t)found;
	return true;
}
