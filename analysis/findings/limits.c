/* Memory, I/O, descriptors and tasks running short. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/tables/tally.h"
#include "analysis/time/pressure.h"
#include "analysis/time/shares.h"
#include "bundle/evidence/schema.h"

enum { NEAR_PERCENT = 90 };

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

/* Pressure is of a cgroup or the host, so it counts only with a sign that this process was held up.
 */
static bool has_stalled(const struct evidence *ev)
{
	enum { BLOCKED_SAMPLES_MIN = 2, MAJOR_FAULTS_MIN = 10 };
	uint64_t major_faults = 0;

	VEC_EACH(time, &ev->interval.threads)
		major_faults = add_capped(major_faults, number_or(time->grown.major_faults, 0));
	VEC_EACH(thread, &ev->threads)
		if (thread->state == THREAD_BLOCKED)
			return true;
	return major_faults >= MAJOR_FAULTS_MIN ||
	       number_or(ev->interval.levels.blocked, 0) >= BLOCKED_SAMPLES_MIN;
}

static void find_pressure_on(struct evidence *ev, const struct pressure_finding *kind)
{
	const struct stall_share share = stall_share_of(ev, kind->resource);
	const struct figures figures = { .scope = NAME_OR(pressure_scope, share.scope, "?"),
					 .stalled_percent = number_of(share.percent),
					 .interval_ns = ev->interval.duration_ns };

	if (share.percent < STALLED_PERCENT || !has_stalled(ev))
		return;
	finding_add(
		ev, kind->id, &figures, kind->next,
		"it was held up in the kernel, and some task %s was stalled on %s for %lu%% of %s",
		share.scope == SCOPE_CGROUP ? "in its cgroup" : "on the host", kind->title,
		share.percent, share.period.text);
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
