#include "capture/survey/survey.h"

#include "base/sys/clock.h"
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

static const char *const resources[] = { "cpu", "memory", "io" };

/* Reads and keeps a file. NULL if there is none. */
static json_t *read_control(struct untyped_evidence *ev, const char *folder, const char *name,
			    const char *kept_in)
{
	SCOPED(buf) text = { 0 };
	if (!io_read_file(AT_FDCWD, path_format("%s/%s", folder, name).text, MIB, &text,
			  ERR_IGNORED))
		return NULL;
	untyped_evidence_attach(ev, PART_TRIAGE, path_format("%s/%s", kept_in, name).text, buf_span(&text));
	return control_parse(name, buf_span(&text));
}

static json_t *describe_limit(json_t *cgroup, const char *name, const struct cgroup_limit *limit)
{
	if (!limit->is_set)
		return NULL;
	json_t *object = json_child(json_child(cgroup, "limits"), name);
	const char *path = limit->folder.text + limit->mount_len;
	json_put_text(object, "path", *path ? path : "/");
	return object;
}

static void survey_limits(struct untyped_evidence *ev, json_t *cgroup, const struct cgroup *g)
{
	struct cgroup_limit limit = cgroup_memory_limit(g);
	json_t *object = describe_limit(cgroup, "memory", &limit);
	json_put_count(object, "max_bytes", limit.max);
	json_put_count(object, "used_bytes", limit.used);

	limit = cgroup_pids_limit(g);
	object = describe_limit(cgroup, "pids", &limit);
	json_put_count(object, "max", limit.max);
	json_put_count(object, "used", limit.used);

	limit = cgroup_cpu_limit(g);
	object = describe_limit(cgroup, "cpu", &limit);
	json_put_count(object, "quota_us", limit.max);
	json_put_count(object, "period_us", limit.period_us);
	/* Throttling is counted in the group that has the quota. */
	if (object)
		json_put(object, "cpu.stat",
			 read_control(ev, limit.folder.text, "cpu.stat", "cgroup/limiting"));
}

static void survey_cgroup(struct untyped_evidence *ev, const struct cgroup *g)
{
	const bool has_v2 = g->places[CGROUP_UNIFIED].mount != NULL;
	bool has_v1 = false;
	for (enum controller c = CGROUP_CPU; c < CGROUP_CONTROLLERS; c++)
		has_v1 = has_v1 || g->places[c].mount;
	if (!has_v1 && !has_v2) {
		untyped_evidence_gap(ev, "cgroup", "its cgroup is in no hierarchy that is mounted here");
		return;
	}
	json_t *cgroup = json_child(ev->json, "cgroup");
	json_put_count(cgroup, "version", has_v1 ? 1 : 2);
	json_put_bool(cgroup, "hybrid", has_v1 && has_v2);
	ARRAY_EACH(file, control_files) {
		const struct cgroup_place *place = &g->places[file->controller];
		if (!place->mount)
			continue;
		const bool is_second = has_v1 && file->controller == CGROUP_UNIFIED;
		json_auto_t *value =
			read_control(ev, cgroup_folder(g, file->controller).text, file->name,
				     is_second ? "cgroup/unified" : "cgroup");
		/* A hybrid host has a cpu.stat in both hierarchies, with different keys. */
		if (json_object_update(json_object_get(cgroup, file->name), value) != 0)
			json_object_set(cgroup, file->name, value);
	}
	survey_limits(ev, cgroup, g);
}

static void survey_pressure(struct untyped_evidence *ev, const struct cgroup *g)
{
	json_t *pressure = json_child(ev->json, "pressure");
	ARRAY_EACH(resource, resources) {
		json_t *system = read_control(ev, "/proc/pressure", *resource, "host/pressure");
		json_t *own =
			g->places[CGROUP_UNIFIED].mount
				? read_control(ev, cgroup_folder(g, CGROUP_UNIFIED).text,
					       path_format("%s.pressure", *resource).text, "cgroup")
				: NULL;
		if (system)
			json_put(json_child(pressure, "system"), *resource, system);
		if (own)
			json_put(json_child(pressure, "cgroup"), *resource, own);
	}
	if (!json_object_get(pressure, "system"))
		untyped_evidence_gap(ev, "pressure", "the kernel keeps no PSI; boot it with psi=1");
	else if (!json_object_get(pressure, "cgroup"))
		untyped_evidence_gap(ev, "cgroup pressure",
			     "the process is in no cgroup v2 group that has it");
}

static void survey_host_time(struct untyped_evidence *ev)
{
	static const char *const keys[] = { "user_ns",	 "nice_ns", "system_ns",  "idle_ns",
					    "iowait_ns", "irq_ns",  "softirq_ns", "steal_ns" };
	SCOPED(buf) text = { 0 };
	ignore_result(
		io_read_file(AT_FDCWD, "/proc/stat", KIB, &text, ERR_IGNORED)); /* its start */
	struct span ticks = span_field(buf_span(&text), "cpu ");
	uint64_t value = 0;
	ARRAY_EACH(key, keys)
		if (span_to_u64(span_word(&ticks), 10, &value))
			json_put_count(json_child(json_child(ev->json, "host"), "cpu_time"), *key,
				       value * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
}

static void survey_process_counters(struct untyped_evidence *ev, const struct process *p)
{
	static const struct {
		const char *field, *key;
	} fields[] = { { "rchar:", "read_bytes" },
		       { "wchar:", "written_bytes" },
		       { "read_bytes:", "disk_read_bytes" },
		       { "write_bytes:", "disk_written_bytes" } };
	SCOPED(buf) text = { 0 };
	if (!io_read_file(p->dir, "io", 4 * KIB, &text, ERR_IGNORED))
		return;
	untyped_evidence_attach(ev, PART_TRIAGE, "proc/io", buf_span(&text));
	ARRAY_EACH(field, fields)
		json_put_count(json_child(json_child(ev->json, "process"), "io"), field->key,
			       status_first(buf_span(&text), field->field));
}

void survey_counters(struct untyped_evidence *ev, const struct process *p, const struct cgroup *g)
{
	survey_cgroup(ev, g);
	survey_pressure(ev, g);
	survey_host_time(ev);
	if (p)
		survey_process_counters(ev, p);
}
