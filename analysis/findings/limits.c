/* Memory, I/O, descriptors and tasks running short. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/tables/tally.h"
#include "analysis/time/shares.h"
#include "bundle/evidence/schema.h"

enum { NEAR_PERCENT = 90, STALLED_PERCENT = 10 };

static const struct pressure_finding {
	enum resource resource;
	enum finding_id id;
	const char *title, *next;
} pressure_findings[] = {
	{ RESOURCE_MEMORY, FINDING_MEMORY_PRESSURE, "memory",
	  "compare its use with memory.high and memory.max, and see whether major faults grew in "
	  "the interval" },
	{ RESOURCE_IO, FINDING_IO_PRESSURE, "I/O",
	  "see which threads are in state D, and check io.max and the device's latency" },
};

/* A cgroup's own pressure says more about the process, unless that cgroup is the whole host. */
static enum pressure_scope narrowest_scope(const struct evidence *ev, enum resource resource)
{
	const bool is_root_cgroup = !ev->cgroup.events.populated.is_known;

	return pressure_is_known(&ev->pressure.in[SCOPE_CGROUP].of[resource]) && !is_root_cgroup
		       ? SCOPE_CGROUP
		       : SCOPE_SYSTEM;
}

/* Without an interval, the kernel's own average over 10 s has to do. */
static void find_pressure_on(struct evidence *ev, const struct pressure_finding *kind)
{
	const enum pressure_scope scope = narrowest_scope(ev, kind->resource);
	const uint64_t duration_ns = number_or(ev->interval.duration_ns, 0);
	const double average = ev->pressure.in[scope].of[kind->resource].some.avg10.value;
	const uint64_t percent =
		duration_ns > 0 ? stalled_percent(&ev->interval, scope, kind->resource).value
				: (uint64_t)MIN(MAX(average, 0), 100);
	const struct figures figures = { .scope = NAME_OR(pressure_scope, scope, "?"),
					 .stalled_percent = number_of(percent),
					 .interval_ns = ev->interval.duration_ns };

	if (percent < STALLED_PERCENT)
		return;
	finding_add(ev, kind->id, &figures, kind->next,
		    "some task %s was stalled on %s for %lu%% of %s",
		    scope == SCOPE_CGROUP ? "in its cgroup"
					  : "on the host, perhaps not of this process,",
		    kind->title, percent,
		    duration_ns > 0 ? duration_phrase(duration_ns).text : "the last 10s or so");
}

void find_pressure(struct evidence *ev)
{
	ARRAY_EACH(kind, pressure_findings)
		find_pressure_on(ev, kind);
}

void find_memory_limit(struct evidence *ev)
{
	const struct memory_limit *limit = &ev->cgroup.limits.memory;
	const uint64_t percent = number_percent(limit->used_bytes, limit->max_bytes);
	const struct figures figures = { .path = limit->path,
					 .max_bytes = limit->max_bytes,
					 .used_bytes = limit->used_bytes };

	if (percent < NEAR_PERCENT)
		return;
	finding_add(
		ev, FINDING_NEAR_MEMORY_LIMIT, &figures,
		"one sample cannot show a leak: take another in a minute, and 'inquest diff' them",
		"%s uses %s of its %s (%lu%%), not counting cache that is easy to drop",
		text_or(limit->path, "its cgroup"), size_phrase(limit->used_bytes.value).text,
		size_phrase(limit->max_bytes.value).text, percent);
}

/* A watch saw the kill, and the evidence is of the process that was killed. */
static void add_oom_victim(struct evidence *ev)
{
	const struct number max_bytes = ev->cgroup.limits.memory.max_bytes;
	const struct figures figures = { .kills = ev->capture.trigger.oom_kills,
					 .pid = ev->process.pid,
					 .max_bytes = max_bytes };

	finding_add(ev, FINDING_OOM_KILL, &figures,
		    "the history shows whether its memory climbed or jumped; the kernel's "
		    "report is in the memory part",
		    "the kernel killed %s for want of memory%s%s",
		    text_or(ev->process.comm, "a process"),
		    max_bytes.is_known ? "; its cgroup's limit is " : "",
		    max_bytes.is_known ? size_phrase(number_or(max_bytes, 0)).text : "");
}

static void find_oom_kills_in_interval(struct evidence *ev)
{
	const struct cgroup_info *grown = &ev->interval.cgroup;
	const uint64_t kills = number_or(grown->memory_events.oom_kill,
					 number_or(grown->memory_oom_control.oom_kill, 0));
	const struct figures figures = { .kills = number_of(kills),
					 .interval_ns = ev->interval.duration_ns,
					 .max_bytes = ev->cgroup.limits.memory.max_bytes };

	if (kills == 0)
		return;
	finding_add(ev, FINDING_OOM_KILL, &figures,
		    "the kernel's log names the victim and its size; compare that with the "
		    "cgroup's memory limit",
		    "the kernel killed %lu %s in its cgroup for want of memory, within %s", kills,
		    kills == 1 ? "process" : "processes",
		    duration_phrase(number_or(ev->interval.duration_ns, 0)).text);
}

void find_oom_kills(struct evidence *ev)
{
	if (ev->capture.trigger.oom_kills.is_known)
		add_oom_victim(ev);
	else
		find_oom_kills_in_interval(ev);
}

/* Each socket and pipe has a target of its own, so those are counted by their kind. */
static const char *descriptor_class(const struct descriptor *fd)
{
	return fd->kind == DESCRIPTOR_SOCKET || fd->kind == DESCRIPTOR_PIPE
		       ? NAME_OR(descriptor_kind, fd->kind, "")
		       : text_or(fd->target, "");
}

static struct tally_entry commonest_descriptor(struct evidence *ev)
{
	struct tally_entry commonest = { "", 0 };
	SCOPED(tally) classes = { 0 };

	VEC_EACH(fd, &ev->process.fds) {
		const uint64_t count = tally_add(&classes, &ev->arena, descriptor_class(fd), 1);
		if (count > commonest.count)
			commonest = (struct tally_entry){ descriptor_class(fd), count };
	}
	return commonest;
}

void find_fd_limit(struct evidence *ev)
{
	const struct number open = ev->process.fd_count;
	const struct number max = ev->process.limits.of[LIMIT_OPEN_FILES].soft;

	if (number_percent(open, max) < NEAR_PERCENT)
		return;
	const struct tally_entry commonest = commonest_descriptor(ev);
	const struct figures figures = { .open = open,
					 .max = max,
					 .commonest = commonest.name,
					 .commonest_count = number_of(commonest.count) };
	finding_add(ev, FINDING_FD_EXHAUSTION, &figures,
		    "look for EMFILE in its log; 'inquest diff' with a later snapshot shows "
		    "whether they keep growing",
		    "it has %lu of its %lu descriptors open; %lu of them are %s", open.value,
		    max.value, commonest.count, commonest.name);
}

void find_pid_limit(struct evidence *ev)
{
	const struct pids_limit *limit = &ev->cgroup.limits.pids;
	const struct figures figures = { .path = limit->path,
					 .max = limit->max,
					 .used = limit->used };

	if (number_percent(limit->used, limit->max) < NEAR_PERCENT)
		return;
	finding_add(ev, FINDING_PID_LIMIT, &figures,
		    "look for EAGAIN from fork or pthread_create in its log, and at pids.events in "
		    "'show --json'",
		    "%s has %lu of its %lu tasks; %lu are this process's threads",
		    text_or(limit->path, "its cgroup"), limit->used.value, limit->max.value,
		    number_or(ev->process.thread_count, 0));
}
