#include "capture/survey/survey.h"

#include "capture/survey/mask.h"
#include "capture/workload/container_state.h"
#include "capture/workload/workload.h"

enum { ARGUMENTS_MAX = 4096, VARIABLES_MAX = 4096, NO_LOGIN = -1 };

static const struct proc_file {
	const char *name;
	size_t max_bytes;
	enum part_id part;
	bool is_optional; /* some kernels lack it */
} proc_files[] = {
	{ "cgroup", MIB, PART_TRIAGE, true },	      { "limits", 64 * KIB, PART_TRIAGE, false },
	{ "cmdline", 8 * MIB, PART_MEMORY, false },   { "environ", 8 * MIB, PART_MEMORY, false },
	{ "auxv", 64 * KIB, PART_MEMORY, false },     { "coredump_filter", KIB, PART_TRIAGE, true },
	{ "mountinfo", 8 * MIB, PART_TRIAGE, false }, { "uid_map", 64 * KIB, PART_TRIAGE, true },
	{ "gid_map", 64 * KIB, PART_TRIAGE, true },   { "loginuid", KIB, PART_TRIAGE, true },
	{ "oom_score_adj", KIB, PART_TRIAGE, false },
};

static void attach_files(struct untyped_evidence *ev, const struct process *p)
{
	untyped_evidence_attach(ev, PART_TRIAGE, "proc/status", buf_span(&p->status));
	ARRAY_EACH(file, proc_files) {
		SCOPED(buf) text = { 0 };
		struct err e;
		const struct path name = path_format("proc/%s", file->name);
		const bool whole = io_read_file(p->dir, file->name, file->max_bytes, &text, &e);
		if (whole || e.code == EFBIG)
			untyped_evidence_attach(ev, file->part, name.text, buf_span(&text));
		if (!whole && !(file->is_optional && e.code == ENOENT))
			untyped_evidence_gap(ev, name.text, "%s", e.text);
	}
}

static void describe_status(json_t *process, struct span status)
{
	static const struct {
		const char *field, *key;
		uint64_t unit;
	} sizes[] = {
		{ "VmSize:", "virtual_bytes", KIB },	  { "VmRSS:", "resident_bytes", KIB },
		{ "VmHWM:", "peak_resident_bytes", KIB }, { "RssAnon:", "anonymous_bytes", KIB },
		{ "RssFile:", "file_bytes", KIB },	  { "RssShmem:", "shared_bytes", KIB },
		{ "VmSwap:", "swap_bytes", KIB },	  { "VmPTE:", "page_table_bytes", KIB },
	};
	ARRAY_EACH(size, sizes)
		if (span_field(status, size->field).len > 0)
			json_put_count(json_child(process, "memory"), size->key,
				       status_first(status, size->field) * size->unit);
	struct span ids = span_field(status, "NStgid:");
	for (uint64_t id = 0; span_to_u64(span_word(&ids), 10, &id);)
		json_array_append_new(json_list(process, "ns_pids"), json_count(id));
	json_put_count(process, "parent_pid", status_first(status, "PPid:"));
	json_put_count(process, "thread_count", status_first(status, "Threads:"));
	if (status_first(status, "TracerPid:") > 0)
		json_put_count(process, "tracer_pid", status_first(status, "TracerPid:"));
}

static void describe_limits(json_t *process, struct span text)
{
	static const struct {
		const char *line, *key;
	} limits[] = {
		{ "Max cpu time", "cpu_s" },
		{ "Max file size", "file_bytes" },
		{ "Max data size", "data_bytes" },
		{ "Max stack size", "stack_bytes" },
		{ "Max core file size", "core_bytes" },
		{ "Max resident set", "resident_bytes" },
		{ "Max processes", "processes" },
		{ "Max open files", "open_files" },
		{ "Max locked memory", "locked_bytes" },
		{ "Max address space", "address_space_bytes" },
		{ "Max file locks", "file_locks" },
		{ "Max pending signals", "pending_signals" },
		{ "Max msgqueue size", "message_queue_bytes" },
		{ "Max nice priority", "nice" },
		{ "Max realtime priority", "realtime_priority" },
		{ "Max realtime timeout", "realtime_us" },
	};
	static const char *const columns[] = { "soft", "hard" };
	ARRAY_EACH(limit, limits) {
		struct span values = span_field(text, limit->line);
		ARRAY_EACH(column, columns) {
			const struct span word = span_word(&values);
			uint64_t value = UINT64_MAX;
			if (span_is(word, "unlimited") || span_to_u64(word, 10, &value))
				json_put_count(
					json_child(json_child(process, "limits"), limit->key),
					*column, value);
		}
	}
}

void survey_describe(struct untyped_evidence *ev)
{
	json_t *process = json_child(ev->json, "process");
	describe_status(process, untyped_evidence_file(ev, "proc/status"));
	describe_limits(process, untyped_evidence_file(ev, "proc/limits"));
	json_put(process, "argv", mask_arguments(untyped_evidence_file(ev, "proc/cmdline"), ARGUMENTS_MAX));
	json_put(process, "env",
		 mask_environment(untyped_evidence_file(ev, "proc/environ"), VARIABLES_MAX));
	workload_describe(process, cgroup_main_path(untyped_evidence_file(ev, "proc/cgroup")));

	uint64_t login = 0;
	if (span_to_u64(span_trim(untyped_evidence_file(ev, "proc/loginuid")), 10, &login) &&
	    login != (uint32_t)NO_LOGIN)
		json_put_count(process, "login_uid", login);
}

static void describe_namespaces(struct untyped_evidence *ev, json_t *process, int dir)
{
	SCOPED(strings) names = { 0 };
	struct err e;
	if (!io_list(dir, "ns", 64, &names, &e))
		untyped_evidence_gap(ev, "namespaces", "%s", e.text);
	VEC_EACH(name, &names) {
		struct file_id id;
		if (io_identify(dir, path_format("ns/%s", *name).text, &id, &e))
			json_put_count(json_child(process, "namespaces"), *name, id.inode);
		else if (e.code != ENOENT)
			untyped_evidence_gap(ev, "namespaces", "%s", strerror(e.code));
	}
}

static void describe_paths(struct untyped_evidence *ev, json_t *process, const struct process *p)
{
	struct path link;
	struct err e;
	if (io_read_link(p->dir, "exe", &link, &e)) {
		struct span path = span_of(link.text);
		json_put_bool(process, "exe_deleted",
			      p->exe.links == 0 || span_ends(path, " (deleted)"));
		span_chop(&path, " (deleted)");
		json_put_span(process, "exe", path);
	} else {
		untyped_evidence_gap(ev, "proc/exe", "%s", e.text);
	}
	if (io_read_link(p->dir, "cwd", &link, &e))
		json_put_text(process, "cwd", link.text);
	if (io_read_link(p->dir, "root", &link, &e))
		json_put_text(process, "root", link.text);
}

void survey_identity(struct untyped_evidence *ev, const struct process *p)
{
	json_t *process = json_child(ev->json, "process");
	SCOPED(buf) stat = { 0 };
	json_put_count(process, "pid", (uint64_t)p->pid);
	json_put_count(process, "start_ticks", p->start_ticks);
	if (io_read_file(p->dir, path_format("task/%d/stat", p->pid).text, 4 * KIB, &stat,
			 ERR_IGNORED))
		json_put(process, "comm", json_bytes(stat_name(buf_span(&stat))));
	describe_paths(ev, process, p);
	json_put_count(process, "uid", p->uids[ID_REAL]);
	json_put_count(process, "gid", p->gids[ID_REAL]);
	json_put_count(process, "effective_uid", p->uids[ID_EFFECTIVE]);
	json_put_count(process, "effective_gid", p->gids[ID_EFFECTIVE]);
	json_put_bool(process, "privileged", p->privileged);
	describe_namespaces(ev, process, p->dir);
	attach_files(ev, p);
	survey_describe(ev);
	container_state_describe(process);
}
