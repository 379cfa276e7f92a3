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

static bool is_in_workload(const struct process *p, enum target_kind kind, const char *text)
{
	SCOPED(buf) membership = { 0 };
	json_auto_t *workload = json_object();
	const struct path service = path_format("%s.service", text);

	workload_describe(workload, cgroup_main_path(read_text(p, "cgroup", &membership)));
	if (kind == TARGET_CONTAINER)
		return strlen(text) >= ID_PREFIX_MIN &&
		       span_starts(span_of(json_text(workload, "container/id")), text);
	return json_text_is(workload, "unit", text) ||
	       json_text_is(workload, "unit", service.text) ||
	       json_text_is(workload, "user_unit", text) ||
	       json_text_is(workload, "user_unit", service.text);
}

bool target_matches(const struct process *p, enum target_kind kind, const char *text)
{
	return kind == TARGET_NAME ? has_name(p, text) : is_in_workload(p, kind, text);
}

static struct path describe(const struct process *p)
{
	SCOPED(buf) cmdline = { 0 };
	SCOPED(buf) line = { 0 };
	json_auto_t *arguments = mask_arguments(read_text(p, "cmdline", &cmdline), 16);

	JSON_EACH(argument, arguments)
		buf_printf(&line, " %s", json_string_value(argument));
	return path_format("%7d  uid %-5u %.100s", p->pid, p->uids[ID_REAL], buf_text(&line));
}

/* An object of each match's `parent` and `text`, under its PID. */
static bool find_matches(enum target_kind kind, const char *text, json_t *matches, struct err *e)
{
	SCOPED(ids) pids = { 0 };

	if (!ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &pids, e))
		return false;
	VEC_EACH(pid, &pids) {
		SCOPED(process) p = { 0 };
		if (*pid == getpid() || !process_open(&p, *pid, ERR_IGNORED) ||
		    !target_matches(&p, kind, text))
			continue;
		json_t *match = json_child(matches, path_format("%d", *pid).text);
		json_put_text(match, "parent",
			      path_format("%lu", process_status(&p, "PPid:")).text);
		json_put_text(match, "text", describe(&p).text);
	}
	return true;
}

bool target_find(enum target_kind kind, const char *text, pid_t *out, struct strings *candidates,
		 struct err *e)
{
	static const char *const relations[] = { [TARGET_NAME] = "is named",
						 [TARGET_UNIT] = "is in the unit",
						 [TARGET_CONTAINER] =
							 "is in a container whose id begins with" };
	json_auto_t *matches = json_object();
	const char *pid = NULL;
	json_t *match = NULL;
	uint64_t found = 0;

	if (kind == TARGET_NAME && span_only(span_of(text), "0123456789")) {
		if (!span_to_u64(span_of(text), 10, &found) || found == 0 || found > INT32_MAX)
			return err_set(e, ESRCH, "there is no process %s", text);
		*out = (pid_t)found;
		return true;
	}
	if (!find_matches(kind, text, matches, e))
		return false;
	json_object_foreach(matches, pid, match)
		if ((kind == TARGET_NAME ||
		     !json_object_get(matches, json_text_or(match, "parent", ""))) &&
		    span_to_u64(span_of(pid), 10, &found) &&
		    !strings_add(candidates, span_of(json_text(match, "text")), e))
			return false;
	if (candidates->len > 1)
		return err_set(e, ERR_USAGE, "more than one process %s %s; give the PID of one",
			       relations[kind], text);
	if (candidates->len == 0)
		return err_set(e, ESRCH, "no process %s %s", relations[kind], text);
	strings_release(candidates);
	*out = (pid_t)found;
	return true;
}
