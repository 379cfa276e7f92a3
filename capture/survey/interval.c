#include "capture/survey/survey.h"

/* The files that hold counters, which only grow. */
static const char *const counter_files[] = {
	"cpu.stat",	  "cpuacct.usage", "cpuacct.stat", "memory.events",
	"memory.failcnt", "io.stat",	   "pids.events",  "blkio.throttle.io_service_bytes",
};

/* Files that mix counters with levels. */
static const char *const counter_keys[][2] = {
	{ "memory.stat", "pgfault" },
	{ "memory.stat", "pgmajfault" },
	{ "memory.stat", "pgscan" },
	{ "memory.stat", "pgsteal" },
	{ "memory.stat", "workingset_refault_anon" },
	{ "memory.stat", "workingset_refault_file" },
	{ "memory.oom_control", "oom_kill" },
};

/* The growth of every integer that both have. NULL if there is none. */
// NOLINTNEXTLINE(misc-no-recursion): our own documents are at most four deep
static json_t *growth(json_t *before, json_t *after)
{
	if (json_is_integer(before) && json_is_integer(after))
		return json_integer_value(after) < json_integer_value(before)
			       ? NULL
			       : json_integer(json_integer_value(after) -
					      json_integer_value(before));
	json_auto_t *object = json_object();
	const char *key = NULL;
	json_t *value = NULL;
	json_object_foreach(after, key, value)
		json_put(object, key, growth(json_object_get(before, key), value));
	return json_object_size(object) > 0 ? json_incref(object) : NULL;
}

static json_t *growth_at(const struct untyped_evidence *before, const struct untyped_evidence *after,
			 const char *path)
{
	return growth(json_at(before->json, path), json_at(after->json, path));
}

static void add_threads(json_t *interval, const json_t *before, const json_t *after)
{
	size_t at = 0;
	/* Both lists are in the order of their ids. */
	JSON_EACH(thread, after) {
		const uint64_t tid = json_count_or(thread, "tid", 0);
		while (json_count_or(json_array_get(before, at), "tid", UINT64_MAX) < tid)
			at++;
		const json_t *earlier = json_array_get(before, at);
		if (json_count_or(earlier, "tid", 0) != tid ||
		    !json_equal(json_at(earlier, "start_ticks"), json_at(thread, "start_ticks")))
			continue;
		json_t *entry = json_append_object(json_list(interval, "threads"));
		json_put_count(entry, "tid", tid);
		json_object_update_new(
			entry, growth(json_at(earlier, "counters"), json_at(thread, "counters")));
		json_put_from(entry, "name", thread);
		if (json_at(entry, "on_cpu_ns") && json_at(entry, "runnable_ns"))
			json_put_count(
				entry, "asleep_ns",
				subtract_capped(json_count_or(interval, "duration_ns", 0),
						json_count_or(entry, "on_cpu_ns", 0) +
							json_count_or(entry, "runnable_ns", 0)));
		if (!json_text_is(thread, "state", "R"))
			json_put_from_as(entry, "asleep_in", thread,
					 json_at(thread, "syscall") ? "syscall" : "wchan");
	}
}

void survey_interval(struct untyped_evidence *ev, const struct untyped_evidence *before)
{
	json_t *interval = json_child(ev->json, "interval");
	json_put(interval, "start_monotonic_ns",
		 json_incref(json_at(before->json, "time/monotonic_ns")));
	json_put(interval, "duration_ns", growth_at(before, ev, "time/monotonic_ns"));
	add_threads(interval, json_at(before->json, "threads"), json_at(ev->json, "threads"));

	json_t *cgroup = json_child(interval, "cgroup");
	ARRAY_EACH(file, counter_files)
		json_put(cgroup, *file,
			 growth_at(before, ev, path_format("cgroup/%s", *file).text));
	ARRAY_EACH(key, counter_keys) {
		json_t *grown = growth_at(before, ev,
					  path_format("cgroup/%s/%s", (*key)[0], (*key)[1]).text);
		if (grown)
			json_put(json_child(cgroup, (*key)[0]), (*key)[1], grown);
	}
	json_put(interval, "limiting_cpu", growth_at(before, ev, "cgroup/limits/cpu/cpu.stat"));
	json_put(interval, "pressure", growth_at(before, ev, "pressure"));
	json_put(interval, "host_cpu_time", growth_at(before, ev, "host/cpu_time"));
	json_put(interval, "io", growth_at(before, ev, "process/io"));
}
