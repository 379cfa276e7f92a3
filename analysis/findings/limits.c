/* Memory, I/O, descriptors and tasks running short. */
#include "analysis/findings/findings.h"

#include "analysis/stack/frame_text.h"
#include "base/data/units.h"
#include "base/sys/io.h"

enum { NEAR_PERCENT = 90, STALLED_PERCENT = 10 };

static void find_pressure(json_t *evidence, const char *resource, const char *next)
{
	/* A cgroup's own figure says more about the process, unless the cgroup is the whole host.
	 */
	const bool is_own = json_at(evidence, path_format("pressure/cgroup/%s", resource).text) &&
			    json_at(evidence, "cgroup/cgroup.events");
	const char *scope = is_own ? "cgroup" : "system";
	const uint64_t duration = json_count_or(evidence, "interval/duration_ns", 0);
	const uint64_t stalled_us = json_count_or(
		evidence,
		path_format("interval/pressure/%s/%s/some/total_us", scope, resource).text, 0);
	const double recent = json_number_value(
		json_at(evidence, path_format("pressure/%s/%s/some/avg10", scope, resource).text));
	const uint64_t share = duration > 0 ? percent_of(stalled_us * 1000, duration)
			       : recent > 0 ? (uint64_t)MIN(recent, 100)
					    : 0;

	if (share < STALLED_PERCENT)
		return;
	json_t *figures =
		finding_add(evidence, path_format("%s-pressure", resource).text, next,
			    "some task %s was stalled on %s for %lu%% of %s",
			    is_own ? "in its cgroup" : "on the host, perhaps not of this process,",
			    strcmp(resource, "io") == 0 ? "I/O" : resource, share,
			    duration > 0 ? duration_phrase(duration).text : "the last 10s or so");
	json_put_text(figures, "scope", scope);
	json_put_count(figures, "stalled_percent", share);
	json_put_from_as(figures, "interval_ns", evidence, "interval/duration_ns");
}

static void find_memory_limit(json_t *evidence)
{
	json_t *limit = json_at(evidence, "cgroup/limits/memory");
	const uint64_t used = json_count_or(limit, "used_bytes", 0),
		       max = json_count_or(limit, "max_bytes", 0);

	if (percent_of(used, max) >= NEAR_PERCENT)
		json_object_update(finding_add(evidence, "near-memory-limit",
					       "one sample cannot show a leak: take another in a "
					       "minute, and 'inquest diff' them",
					       "%s uses %s of its %s (%lu%%), not counting cache "
					       "that is easy to drop",
					       json_text_or(limit, "path", "its cgroup"),
					       size_phrase(used).text, size_phrase(max).text,
					       percent_of(used, max)),
				   limit);
}

static void find_oom_victim(json_t *evidence)
{
	const json_t *limit = json_at(evidence, "cgroup/limits/memory");
	json_t *figures =
		finding_add(evidence, "oom-kill",
			    "the history shows whether its memory climbed or jumped; the kernel's "
			    "whole report is in the memory part",
			    "the kernel killed %s for want of memory%s%s",
			    json_text_or(evidence, "process/comm", "a process"),
			    limit ? "; its cgroup's limit is " : "",
			    limit ? size_phrase(json_count_or(limit, "max_bytes", 0)).text : "");

	json_put_from_as(figures, "kills", evidence, "capture/trigger/oom_kills");
	json_put_from_as(figures, "pid", evidence, "process/pid");
	json_put_from(figures, "max_bytes", limit);
}

static void find_oom_kills(json_t *evidence)
{
	const uint64_t kills = json_count_or(
		evidence, "interval/cgroup/memory.events/oom_kill",
		json_count_or(evidence, "interval/cgroup/memory.oom_control/oom_kill", 0));

	if (json_at(evidence, "capture/trigger/oom_kills")) {
		find_oom_victim(evidence);
		return;
	}
	if (kills == 0)
		return;
	json_t *figures = finding_add(
		evidence, "oom-kill",
		"the kernel's log names the victim and its size; compare that with the cgroup's "
		"memory limit",
		"the kernel killed %lu %s in its cgroup for want of memory, within %s", kills,
		kills == 1 ? "process" : "processes",
		duration_phrase(json_count_or(evidence, "interval/duration_ns", 0)).text);
	json_put_count(figures, "kills", kills);
	json_put_from_as(figures, "interval_ns", evidence, "interval/duration_ns");
	json_put_from_as(figures, "max_bytes", evidence, "cgroup/limits/memory/max_bytes");
}

static void find_fd_limit(json_t *evidence)
{
	const uint64_t count = json_count_or(evidence, "process/fd_count", 0);
	const uint64_t max = json_count_or(evidence, "process/limits/open_files/soft", 0);
	json_auto_t *tally = json_object();
	const char *commonest = "";

	if (percent_of(count, max) < NEAR_PERCENT)
		return;
	JSON_EACH(fd, json_at(evidence, "process/fds")) {
		const char *what = json_text_or(fd,
						json_text_is(fd, "kind", "socket") ||
								json_text_is(fd, "kind", "pipe")
							? "kind"
							: "target",
						"");
		const json_int_t seen = json_integer_value(json_object_get(tally, what)) + 1;
		json_put(tally, what, json_integer(seen));
		commonest = seen > json_integer_value(json_object_get(tally, commonest))
				    ? what
				    : commonest;
	}
	const uint64_t most = (uint64_t)json_integer_value(json_object_get(tally, commonest));
	json_t *figures = finding_add(evidence, "fd-exhaustion",
				      "look for EMFILE in its log; 'inquest diff' with a later "
				      "snapshot shows whether they keep growing",
				      "it has %lu of its %lu descriptors open; %lu of them are %s",
				      count, max, most, commonest);
	json_put_count(figures, "open", count);
	json_put_count(figures, "max", max);
	json_put(figures, "commonest", json_string(commonest));
	json_put_count(figures, "commonest_count", most);
}

static void find_pid_limit(json_t *evidence)
{
	json_t *limit = json_at(evidence, "cgroup/limits/pids");
	const uint64_t used = json_count_or(limit, "used", 0), max = json_count_or(limit, "max", 0);

	if (percent_of(used, max) >= NEAR_PERCENT)
		json_object_update(
			finding_add(evidence, "pid-limit",
				    "look for EAGAIN from fork or pthread_create in its log, and "
				    "at pids.events in 'show --json'",
				    "%s has %lu of its %lu tasks; %lu are this process's threads",
				    json_text_or(limit, "path", "its cgroup"), used, max,
				    json_count_or(evidence, "process/thread_count", 0)),
			limit);
}

void findings_of_limits(json_t *evidence)
{
	find_oom_kills(evidence);
	find_memory_limit(evidence);
	find_pressure(evidence, "memory",
		      "compare its use with memory.high and memory.max, and see whether major "
		      "faults grew in the interval");
	find_pressure(
		evidence, "io",
		"see which threads are in state D, and check io.max and the device's latency");
	find_fd_limit(evidence);
	find_pid_limit(evidence);
}
