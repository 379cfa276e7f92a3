#include "analysis/diff.h"

#include "analysis/stack/fingerprint.h"
#include "analysis/stack/frame_text.h"
#include "base/data/units.h"
#include "base/sys/io.h"

struct comparison {
	const json_t *before, *after;
	json_t *result;
	bool is_same_process;
	uint64_t elapsed_ns;
};

static bool agree(const struct comparison *c, const char *path)
{
	return json_equal(json_at(c->before, path), json_at(c->after, path));
}

static void add_growth(const struct comparison *c, const char *group, const char *name,
		       const char *unit, uint64_t before, uint64_t after)
{
	if (before == after)
		return;
	json_t *entry = json_append_object(json_list(c->result, "growth"));
	const double change = (double)after - (double)before;
	json_put_text(entry, "group", group);
	json_put(entry, "name", json_string(name));
	json_put_text(entry, "unit", unit);
	json_put_count(entry, "before", before);
	json_put_count(entry, "after", after);
	if (c->is_same_process && c->elapsed_ns > 0)
		json_put(entry, "per_s",
			 json_real(change * (double)SECOND / (double)c->elapsed_ns));
}

/* Of two objects of counts, or of objects that have one at `path`. What one lacks counts as 0. */
static void compare_tallies(const struct comparison *c, const char *group, const char *unit,
			    json_t *before, json_t *after, const char *path)
{
	json_auto_t *all = json_copy(after);
	const char *name = NULL;
	json_t *value = NULL;

	if (!before || !after)
		return;
	json_object_update_missing(all, before);
	json_object_foreach(all, name, value) {
		const json_t *was = json_object_get(before, name),
			     *is = json_object_get(after, name);
		add_growth(c, group, name, unit,
			   path ? json_count_or(was, path, 0) : (uint64_t)json_integer_value(was),
			   path ? json_count_or(is, path, 0) : (uint64_t)json_integer_value(is));
	}
}

static json_t *tally(const json_t *items, const char *key)
{
	json_t *counts = items ? json_object() : NULL;

	JSON_EACH(item, items) {
		json_add_count(counts, json_text_or(item, key, "?"), 1);
	}
	return counts;
}

static void compare_figures(const struct comparison *c)
{
	static const struct figure {
		const char *group, *name, *unit, *path;
		bool is_counter;
	} figures[] = {
		{ "total", "resident memory", "bytes", "process/memory/resident_bytes", false },
		{ "total", "swapped memory", "bytes", "process/memory/swap_bytes", false },
		{ "total", "cgroup memory", "bytes", "cgroup/memory.current", false },
		{ "total", "fds", "count", "process/fd_count", false },
		{ "total", "threads", "count", "process/thread_count", false },
		{ "counter", "read", "bytes", "process/io/read_bytes", true },
		{ "counter", "written", "bytes", "process/io/written_bytes", true },
		{ "counter", "cgroup CPU time", "us", "cgroup/cpu.stat/usage_usec", true },
		{ "counter", "throttled periods", "count",
		  "cgroup/limits/cpu/cpu.stat/nr_throttled", true },
		{ "counter", "OOM kills", "count", "cgroup/memory.events/oom_kill", true },
		{ "counter", "major faults in the cgroup", "count", "cgroup/memory.stat/pgmajfault",
		  true },
		{ "counter", "CPU stall", "us", "pressure/cgroup/cpu/some/total_us", true },
		{ "counter", "memory stall", "us", "pressure/cgroup/memory/some/total_us", true },
		{ "counter", "I/O stall", "us", "pressure/cgroup/io/some/total_us", true },
	};
	uint64_t before = 0, after = 0;

	ARRAY_EACH(f, figures)
		if ((c->is_same_process || !f->is_counter) &&
		    json_get_count(c->before, f->path, &before) &&
		    json_get_count(c->after, f->path, &after))
			add_growth(c, f->group, f->name, f->unit, before, after);
	compare_tallies(c, "memory", "bytes", json_at(c->before, "process/memory/by_name"),
			json_at(c->after, "process/memory/by_name"), "resident_bytes");

	json_auto_t *fds_before = tally(json_at(c->before, "process/fds"), "kind");
	json_auto_t *fds_after = tally(json_at(c->after, "process/fds"), "kind");
	json_auto_t *threads_before = tally(json_at(c->before, "threads"), "name");
	json_auto_t *threads_after = tally(json_at(c->after, "threads"), "name");
	compare_tallies(c, "fds", "count", fds_before, fds_after, NULL);
	compare_tallies(c, "threads", "count", threads_before, threads_after, NULL);
}

static json_t *index_by(const json_t *items, const char *key)
{
	json_t *index = json_object();

	JSON_EACH(item, items)
		json_object_set(index,
				json_text(item, key)
					? json_text(item, key)
					: path_format("%lu", json_count_or(item, key, 0)).text,
				item);
	return index;
}

/* Our own stop wakes a thread, and it goes back to sleep: that is two switches, and little time. */
static bool has_moved(const json_t *before, const json_t *after)
{
	enum { SWITCHES_OURS = 6 };

	return !json_equal(json_at(before, "start_ticks"), json_at(after, "start_ticks")) ||
	       json_text_is(after, "state", "R") ||
	       !json_equal(json_at(before, "frames"), json_at(after, "frames")) ||
	       json_count_or(after, "counters/voluntary_switches", 0) >
		       json_count_or(before, "counters/voluntary_switches", 0) + SWITCHES_OURS ||
	       json_count_or(after, "counters/on_cpu_ns", 0) >
		       json_count_or(before, "counters/on_cpu_ns", 0) + 100 * MILLISECOND;
}

static void compare_threads(const struct comparison *c)
{
	json_auto_t *earlier = index_by(json_at(c->before, "threads"), "tid");
	json_t *unmoved = json_list(c->result, "unmoved_threads");
	uint64_t cpu_before = 0, cpu_after = 0;

	JSON_EACH(thread, c->is_same_process ? json_at(c->after, "threads") : NULL) {
		const json_t *was = json_object_get(
			earlier, path_format("%lu", json_count_or(thread, "tid", 0)).text);
		const json_t *frames = json_at(thread, "frames");
		SCOPED(buf) place = { 0 };
		cpu_before += json_count_or(was, "counters/on_cpu_ns", 0);
		cpu_after += json_count_or(thread, "counters/on_cpu_ns", 0);
		if (!was || json_array_size(frames) == 0 || has_moved(was, thread))
			continue;
		json_t *entry = json_append_object(unmoved);
		frame_text(&place, json_array_get(frames, frames_first_own(frames, NULL)),
			   FRAME_NAME);
		json_put_from(entry, "tid", thread);
		json_put_from(entry, "name", thread);
		json_put_from(entry, "syscall", thread);
		json_put(entry, "in", json_encoded(buf_text(&place)));
	}
	add_growth(c, "counter", "CPU time of its threads", "us", cpu_before / 1000,
		   cpu_after / 1000);
}

static void compare_binaries(const struct comparison *c)
{
	json_auto_t *before = index_by(json_at(c->before, "modules"), "path");
	json_auto_t *after = index_by(json_at(c->after, "modules"), "path");
	json_auto_t *all = json_copy(after);
	json_t *changes = json_list(c->result, "binaries");
	const char *path = NULL;
	json_t *module = NULL;

	json_object_update_missing(all, before);
	json_object_foreach(all, path, module) {
		const json_t *was = json_object_get(before, path),
			     *is = json_object_get(after, path);
		const char *key = json_text(was, "blake2b") && json_text(is, "blake2b")
					  ? "blake2b"
					  : "build_id";
		if (was && is && strcmp(json_text_or(was, key, ""), json_text_or(is, key, "")) == 0)
			continue;
		json_t *change = json_append_object(changes);
		json_put(change, "path", json_string(path));
		json_put_text(change, "change", !was ? "added" : !is ? "removed" : "changed");
		json_put_from_as(change, "build_id_before", was, "build_id");
		json_put_from_as(change, "build_id_after", is, "build_id");
	}
}

static void identify(json_t *side, const json_t *evidence)
{
	json_put_from(side, "id", evidence);
	json_put_from_as(side, "time", evidence, "time/wall");
	json_put_from_as(side, "hostname", evidence, "host/hostname");
	json_put_from_as(side, "program", evidence, "process/comm");
	json_put_from_as(side, "pid", evidence, "process/pid");
}

static uint64_t moment_of(const json_t *evidence, bool is_same_boot)
{
	uint64_t ns = json_count_or(evidence, "time/boottime_ns", 0);

	return is_same_boot || moment_parse(span_of(json_text(evidence, "time/wall")), 0, &ns,
					    ERR_IGNORED)
		       ? ns
		       : 0;
}

json_t *diff_evidence(const json_t *a, const json_t *b)
{
	struct comparison c = { a, b, json_object(), false, 0 };
	const bool is_same_boot = agree(&c, "host/boot_id");

	if (moment_of(a, is_same_boot) > moment_of(b, is_same_boot))
		c = (struct comparison){ b, a, c.result, false, 0 };
	c.elapsed_ns = moment_of(c.after, is_same_boot) - moment_of(c.before, is_same_boot);
	c.is_same_process =
		is_same_boot && agree(&c, "process/pid") && agree(&c, "process/start_ticks");
	identify(json_child(c.result, "before"), c.before);
	identify(json_child(c.result, "after"), c.after);
	json_put_bool(c.result, "same_process", c.is_same_process);
	json_put_count(c.result, "elapsed_ns", c.elapsed_ns);
	json_list(c.result, "growth");
	compare_figures(&c);
	compare_threads(&c);
	compare_binaries(&c);
	return c.result;
}
