#include "capture/survey/survey.h"

#include "capture/memory/headroom.h"
#include "capture/survey/mask.h"
#include "capture/workload/container_state.h"
#include "capture/workload/workload.h"

enum { ARGUMENTS_MAX = 4096, VARIABLES_MAX = 4096, NO_LOGIN = -1 };

static const struct proc_file {
	const char *name;
	size_t max_bytes;
	enum part_id part;
	bool is_optional;   /* some kernels lack it */
	bool is_in_process; /* reading it touches the process's own pages */
} proc_files[] = {
	{ "cgroup", MIB, PART_TRIAGE, true },
	{ "limits", 64 * KIB, PART_TRIAGE, false },
	{ "cmdline", 8 * MIB, PART_MEMORY, false, true },
	{ "environ", 8 * MIB, PART_MEMORY, false, true },
	{ "auxv", 64 * KIB, PART_MEMORY, false },
	{ "coredump_filter", KIB, PART_TRIAGE, true },
	{ "mountinfo", 8 * MIB, PART_TRIAGE, false },
	{ "uid_map", 64 * KIB, PART_TRIAGE, true },
	{ "gid_map", 64 * KIB, PART_TRIAGE, true },
	{ "loginuid", KIB, PART_TRIAGE, true },
	{ "oom_score_adj", KIB, PART_TRIAGE, false },
};

static void attach_files(struct evidence *ev, const struct process *p)
{
	evidence_attach(ev, PART_TRIAGE, "proc/status", buf_span(&p->status));
	ARRAY_EACH(file, proc_files) {
		SCOPED(buf) text = { 0 };
		struct err e;
		const struct path name = path_format("proc/%s", file->name);
		const bool whole = (!file->is_in_process || headroom_check_arguments(p, &e)) &&
				   io_read_file(p->dir, file->name, file->max_bytes, &text, &e);
		if (whole || e.code == EFBIG)
			evidence_attach(ev, file->part, name.text, buf_span(&text));
		if (!whole && !(file->is_optional && e.code == ENOENT))
			evidence_add_gap(ev, (struct gap){ GAP_FILE, name.text, e.text });
	}
}

static struct number size_field(struct span status, const char *field)
{
	return number_if(span_field(status, field).len > 0, status_first(status, field) * KIB);
}

static void describe_status(struct evidence *ev, struct span status)
{
	struct process_info *process = &ev->process;
	struct span ids = span_field(status, "NStgid:");
	const uint64_t tracer = status_first(status, "TracerPid:");

	process->memory = (struct memory_use){
		.virtual_bytes = size_field(status, "VmSize:"),
		.resident_bytes = size_field(status, "VmRSS:"),
		.peak_resident_bytes = size_field(status, "VmHWM:"),
		.anonymous_bytes = size_field(status, "RssAnon:"),
		.file_bytes = size_field(status, "RssFile:"),
		.shared_bytes = size_field(status, "RssShmem:"),
		.swap_bytes = size_field(status, "VmSwap:"),
		.page_table_bytes = size_field(status, "VmPTE:"),
	};
	for (uint64_t id = 0; span_to_u64(span_word(&ids), 10, &id);)
		LIST_PUSH(&ev->arena, &process->ns_pids, id);
	process->parent_pid = number_of(status_first(status, "PPid:"));
	process->thread_count = number_of(status_first(status, "Threads:"));
	process->tracer_pid = number_if(tracer > 0, tracer);
}

static struct number take_limit(struct span *values)
{
	const struct span word = span_word(values);
	uint64_t value = UNLIMITED;

	return span_is(word, "unlimited") || span_to_u64(word, 10, &value) ? number_of(value)
									   : (struct number){ 0 };
}

static void describe_limits(struct resource_limits *limits, struct span text)
{
	static const char *const lines[LIMIT_COUNT] = {
		[LIMIT_CPU] = "Max cpu time",
		[LIMIT_FILE_SIZE] = "Max file size",
		[LIMIT_DATA] = "Max data size",
		[LIMIT_STACK] = "Max stack size",
		[LIMIT_CORE] = "Max core file size",
		[LIMIT_RESIDENT] = "Max resident set",
		[LIMIT_PROCESSES] = "Max processes",
		[LIMIT_OPEN_FILES] = "Max open files",
		[LIMIT_LOCKED] = "Max locked memory",
		[LIMIT_ADDRESS_SPACE] = "Max address space",
		[LIMIT_FILE_LOCKS] = "Max file locks",
		[LIMIT_PENDING_SIGNALS] = "Max pending signals",
		[LIMIT_MESSAGE_QUEUES] = "Max msgqueue size",
		[LIMIT_NICE] = "Max nice priority",
		[LIMIT_REALTIME_PRIORITY] = "Max realtime priority",
		[LIMIT_REALTIME_TIMEOUT] = "Max realtime timeout",
	};

	for (enum limit_id id = 0; id < LIMIT_COUNT; id++) {
		struct span values = span_field(text, lines[id]);
		limits->of[id].soft = take_limit(&values);
		limits->of[id].hard = take_limit(&values);
	}
}

void survey_describe(struct evidence *ev)
{
	struct process_info *process = &ev->process;
	uint64_t login = 0;

	describe_status(ev, evidence_file(ev, "proc/status"));
	describe_limits(&process->limits, evidence_file(ev, "proc/limits"));
	process->argv =
		mask_arguments(evidence_file(ev, "proc/cmdline"), ARGUMENTS_MAX, &ev->arena);
	process->env = arena_hold(
		&ev->arena, mask_environment(evidence_file(ev, "proc/environ"), VARIABLES_MAX));
	if (span_to_u64(span_trim(evidence_file(ev, "proc/loginuid")), 10, &login) &&
	    login != (uint32_t)NO_LOGIN)
		process->login_uid = number_of(login);
}

static void describe_namespaces(struct evidence *ev, int dir)
{
	SCOPED(strings) names = { 0 };
	json_t *inodes = arena_hold(&ev->arena, json_object());
	struct err e;

	if (!io_list(dir, "ns", 64, &names, &e))
		evidence_gap(ev, GAP_NAMESPACES, "%s", e.text);
	VEC_EACH(name, &names) {
		struct file_id id;
		if (io_identify(dir, path_format("ns/%s", *name).text, &id, &e))
			json_put_count(inodes, *name, id.inode);
		else if (e.code != ENOENT)
			evidence_gap(ev, GAP_NAMESPACES, "%s", strerror(e.code));
	}
	ev->process.namespaces = json_object_size(inodes) > 0 ? inodes : NULL;
}

static void describe_paths(struct evidence *ev, const struct process *p)
{
	struct process_info *process = &ev->process;
	struct path link;
	struct err e;

	if (io_read_link(p->dir, "exe", &link, &e)) {
		struct span path = span_of(link.text);
		process->exe_deleted = flag_of(span_chop(&path, " (deleted)") || p->exe.links == 0);
		process->exe = arena_text(&ev->arena, path);
	} else {
		evidence_add_gap(ev, (struct gap){ GAP_FILE, "proc/exe", e.text });
	}
	if (io_read_link(p->dir, "cwd", &link, &e))
		process->cwd = evidence_text(ev, link.text);
	if (io_read_link(p->dir, "root", &link, &e))
		process->root = evidence_text(ev, link.text);
}

void survey_workload(struct evidence *ev, struct span membership)
{
	struct process_info *process = &ev->process;

	workload_survey(process, membership, &ev->arena);
	container_state_describe(process, &ev->arena);
	if (process->container.why_unnamed)
		evidence_gap(ev, GAP_CONTAINER, "its names are not known: %s",
			     process->container.why_unnamed);
}

void survey_identity(struct evidence *ev, const struct process *p)
{
	struct process_info *process = &ev->process;
	SCOPED(buf) stat = { 0 };

	process->pid = number_of((uint64_t)p->pid);
	process->start_ticks = number_of(p->start_ticks);
	if (io_read_file(p->dir, path_format("task/%d/stat", p->pid).text, 4 * KIB, &stat,
			 ERR_IGNORED))
		process->comm = arena_string(&ev->arena, stat_name(buf_span(&stat)));
	describe_paths(ev, p);
	process->uid = number_of(p->uids[ID_REAL]);
	process->gid = number_of(p->gids[ID_REAL]);
	process->effective_uid = number_of(p->uids[ID_EFFECTIVE]);
	process->effective_gid = number_of(p->gids[ID_EFFECTIVE]);
	process->privileged = flag_of(p->privileged);
	describe_namespaces(ev, p->dir);
	attach_files(ev, p);
	survey_describe(ev);
	survey_workload(ev, evidence_file(ev, "proc/cgroup"));
}
