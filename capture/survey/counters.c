#include "capture/survey/survey.h"

#include "base/sys/clock.h"
#include "bundle/evidence/schema.h"
#include "capture/survey/control.h"

static const struct control_file {
	enum controller controller;
	const char *name;
} control_files[] = {
	{ CGROUP_UNIFIED, "cpu.stat" },
	{ CGROUP_UNIFIED, "cpu.max" },
	{ CGROUP_UNIFIED, "cpu.weight" },
	{ CGROUP_UNIFIED, "cpuset.cpus.effective" },
	{ CGROUP_UNIFIED, "memory.current" },
	{ CGROUP_UNIFIED, "memory.peak" },
	{ CGROUP_UNIFIED, "memory.low" },
	{ CGROUP_UNIFIED, "memory.high" },
	{ CGROUP_UNIFIED, "memory.max" },
	{ CGROUP_UNIFIED, "memory.events" },
	{ CGROUP_UNIFIED, "memory.stat" },
	{ CGROUP_UNIFIED, "memory.swap.current" },
	{ CGROUP_UNIFIED, "memory.swap.max" },
	{ CGROUP_UNIFIED, "io.stat" },
	{ CGROUP_UNIFIED, "io.max" },
	{ CGROUP_UNIFIED, "pids.current" },
	{ CGROUP_UNIFIED, "pids.max" },
	{ CGROUP_UNIFIED, "pids.events" },
	{ CGROUP_UNIFIED, "cgroup.events" },
	{ CGROUP_CPU, "cpu.stat" },
	{ CGROUP_CPU, "cpu.cfs_quota_us" },
	{ CGROUP_CPU, "cpu.cfs_period_us" },
	{ CGROUP_CPU, "cpu.shares" },
	{ CGROUP_CPUACCT, "cpuacct.usage" },
	{ CGROUP_CPUACCT, "cpuacct.stat" },
	{ CGROUP_CPUSET, "cpuset.effective_cpus" },
	{ CGROUP_MEMORY, "memory.usage_in_bytes" },
	{ CGROUP_MEMORY, "memory.max_usage_in_bytes" },
	{ CGROUP_MEMORY, "memory.limit_in_bytes" },
	{ CGROUP_MEMORY, "memory.failcnt" },
	{ CGROUP_MEMORY, "memory.stat" },
	{ CGROUP_MEMORY, "memory.oom_control" },
	{ CGROUP_PIDS, "pids.current" },
	{ CGROUP_PIDS, "pids.max" },
	{ CGROUP_PIDS, "pids.events" },
	{ CGROUP_BLKIO, "blkio.throttle.io_service_bytes" },
};

/* Attaches a control file under the folder `kept_in`, and parses it. NULL if there is no file. */
static json_t *read_control(struct evidence *ev, const char *folder, const char *name,
			    const char *kept_in)
{
	SCOPED(buf) text = { 0 };
	if (!io_read_file(AT_FDCWD, path_format("%s/%s", folder, name).text, MIB, &text,
			  ERR_IGNORED))
		return NULL;
	evidence_attach(ev, PART_TRIAGE, path_format("%s/%s", kept_in, name).text, buf_span(&text));
	return control_parse(name, buf_span(&text));
}

static const char *limiting_path(struct evidence *ev, const struct cgroup_limit *limit)
{
	return text_or(evidence_text(ev, limit->folder.text + limit->mount_len), "/");
}

static void survey_limits(struct evidence *ev, const struct cgroup *g)
{
	struct cgroup_limits *out = &ev->cgroup.limits;
	struct cgroup_limit limit = cgroup_memory_limit(g);

	if (limit.is_set)
		out->memory = (struct memory_limit){ limiting_path(ev, &limit),
						     number_of(limit.max), number_of(limit.used) };
	limit = cgroup_pids_limit(g);
	if (limit.is_set)
		out->pids = (struct pids_limit){ limiting_path(ev, &limit), number_of(limit.max),
						 number_of(limit.used) };
	limit = cgroup_cpu_limit(g);
	if (!limit.is_set)
		return;
	out->cpu = (struct cpu_limit){ limiting_path(ev, &limit), number_of(limit.max),
				       number_of(limit.period_us) };
	/* Throttling is counted in the group that has the quota. */
	json_auto_t *stat = read_control(ev, limit.folder.text, "cpu.stat", "cgroup/limiting");
	shape_read(&cpu_stat_shape, stat, &ev->arena, &out->cpu.stat);
}

static void survey_cgroup(struct evidence *ev, const struct cgroup *g)
{
	const bool has_v2 = g->places[CGROUP_UNIFIED].mount != NULL;
	bool has_v1 = false;
	for (enum controller c = CGROUP_CPU; c < CGROUP_CONTROLLERS; c++)
		has_v1 = has_v1 || g->places[c].mount;
	if (!has_v1 && !has_v2) {
		evidence_gap(ev, GAP_CGROUP, "its cgroup is in no hierarchy that is mounted here");
		return;
	}
	json_auto_t *files = json_object();
	ARRAY_EACH(file, control_files) {
		const struct cgroup_place *place = &g->places[file->controller];
		if (!place->mount)
			continue;
		const bool is_second = has_v1 && file->controller == CGROUP_UNIFIED;
		json_auto_t *value =
			read_control(ev, cgroup_folder(g, file->controller).text, file->name,
				     is_second ? "cgroup/unified" : "cgroup");
		/* A hybrid host has a cpu.stat in both hierarchies, with different keys. */
		if (json_object_update(json_object_get(files, file->name), value) != 0)
			json_object_set(files, file->name, value);
	}
	shape_read(&cgroup_info_shape, files, &ev->arena, &ev->cgroup);
	ev->cgroup.version = number_of(has_v1 ? 1 : 2);
	ev->cgroup.hybrid = flag_of(has_v1 && has_v2);
	survey_limits(ev, g);
}

static void survey_pressure(struct evidence *ev, const struct cgroup *g)
{
	const struct path folder = cgroup_folder(g, CGROUP_UNIFIED);
	struct scope_pressure *scopes = ev->pressure.in;
	bool has_system = false, has_own = false;

	ev->pressure.unknown = shape_empty_object(&ev->arena);
	for (enum resource r = 0; r < RESOURCE_COUNT; r++) {
		const char *name = NAME_OR(resource, r, "");
		json_auto_t *system = read_control(ev, "/proc/pressure", name, "host/pressure");
		json_auto_t *own =
			*folder.text
				? read_control(ev, folder.text,
					       phrase_format("%s.pressure", name).text, "cgroup")
				: NULL;
		has_system = shape_read(&resource_pressure_shape, system, &ev->arena,
					&scopes[SCOPE_SYSTEM].of[r]) ||
			     has_system;
		has_own = shape_read(&resource_pressure_shape, own, &ev->arena,
				     &scopes[SCOPE_CGROUP].of[r]) ||
			  has_own;
	}
	if (!has_system)
		evidence_gap(ev, GAP_PRESSURE, "the kernel keeps no PSI; boot it with psi=1");
	else if (!has_own)
		evidence_gap(ev, GAP_CGROUP_PRESSURE,
			     "the process is in no cgroup v2 group that has it");
}

static void survey_host_time(struct evidence *ev)
{
	SCOPED(buf) text = { 0 };
	uint64_t value = 0;

	/* The file is longer than that, and we need only its first line. */
	ignore_result(io_read_file(AT_FDCWD, "/proc/stat", KIB, &text, ERR_IGNORED));
	struct span ticks = span_field(buf_span(&text), "cpu ");
	ARRAY_EACH(time, ev->host.cpu_time.ns)
		if (span_to_u64(span_word(&ticks), 10, &value))
			*time = number_of(value * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
}

static void survey_process_counters(struct evidence *ev, const struct process *p)
{
	SCOPED(buf) file = { 0 };

	if (!io_read_file(p->dir, "io", 4 * KIB, &file, ERR_IGNORED))
		return;
	const struct span text = buf_span(&file);
	evidence_attach(ev, PART_TRIAGE, "proc/io", text);
	ev->process.io = (struct io_counters){
		.read_bytes = number_of(status_first(text, "rchar:")),
		.written_bytes = number_of(status_first(text, "wchar:")),
		.disk_read_bytes = number_of(status_first(text, "read_bytes:")),
		.disk_written_bytes = number_of(status_first(text, "write_bytes:")),
	};
}

void survey_counters(struct evidence *ev, const struct process *p, const struct cgroup *g)
{
	survey_cgroup(ev, g);
	survey_pressure(ev, g);
	survey_host_time(ev);
	if (p)
		survey_process_counters(ev, p);
}
