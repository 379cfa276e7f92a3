/* Where the threads' time went during the interval. A capture without an interval has no rates. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/stack/activity.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/time/shares.h"

#define INTERVAL_MIN (50 * MILLISECOND)
enum { GC_PERCENT = 30, STARVED_PERCENT = 30, THROTTLED_PERCENT = 10 };

static bool has_rates(const struct evidence *ev)
{
	return number_or(ev->interval.duration_ns, 0) >= INTERVAL_MIN;
}

static uint64_t on_cpu_ns(const struct thread_time *time)
{
	return number_or(time->grown.on_cpu_ns, 0);
}

static uint64_t runnable_ns(const struct thread_time *time)
{
	return number_or(time->grown.runnable_ns, 0);
}

/* The thread that spent the most time in one way, and its share of the interval. */
struct top_thread {
	struct thread thread;
	struct figures figures;
	struct thread_time time;
	uint64_t percent;
};

static struct top_thread top_thread_by(const struct evidence *ev,
				       uint64_t (*ns_of)(const struct thread_time *))
{
	struct thread_time most = { 0 };

	VEC_EACH(time, &ev->interval.threads)
		if (ns_of(time) > ns_of(&most))
			most = *time;
	struct top_thread top = {
		.thread = { .tid = most.tid, .name = most.name }, /* in case it has ended since */
		.figures = { .interval_ns = ev->interval.duration_ns,
			     .tid = number_of(most.tid),
			     .on_cpu_ns = most.grown.on_cpu_ns,
			     .runnable_ns = most.grown.runnable_ns },
		.time = most,
		.percent = percent_of(ns_of(&most), ev->interval.duration_ns.value),
	};
	VEC_EACH(thread, &ev->threads)
		if (thread->tid == most.tid) {
			top.thread = *thread;
			break;
		}
	return top;
}

static struct figures throttling_figures(const struct evidence *ev)
{
	const struct cpu_stat *stat = &ev->interval.limiting_cpu;
	const struct cpu_limit *limit = &ev->cgroup.limits.cpu;
	const uint64_t ns =
		number_or(stat->throttled_time, number_or(stat->throttled_usec, 0) * 1000);
	/* The kernel adds up the throttled time of all CPUs, so the share of periods caps it. */
	const uint64_t percent = MIN(percent_of(ns, ev->interval.duration_ns.value),
				     number_percent(stat->nr_throttled, stat->nr_periods));

	return (struct figures){ .interval_ns = ev->interval.duration_ns,
				 .throttled_ns = number_of(ns),
				 .throttled_percent = number_of(percent),
				 .periods = stat->nr_periods,
				 .throttled_periods = stat->nr_throttled,
				 .cgroup = limit->path,
				 .quota_us = limit->quota_us,
				 .period_us = limit->period_us,
				 .host_idle_percent = host_idle_percent(&ev->interval) };
}

static void add_throttling(struct evidence *ev, const struct figures *f)
{
	const double cpus =
		(double)number_or(f->quota_us, 0) / (double)MAX(number_or(f->period_us, 1), 1);
	const struct phrase host =
		phrase_format(", while the host was %lu%% idle", f->host_idle_percent.value);

	finding_add(ev, FINDING_CPU_THROTTLED, f,
		    "raise or lift that cgroup's CPU quota, and take another snapshot: this "
		    "finding should be gone",
		    "its CPU quota held it back: throttled for %lu%% of %s, in %lu of %lu "
		    "periods%s; %s may use %.3g CPUs",
		    f->throttled_percent.value, duration_phrase(f->interval_ns.value).text,
		    f->throttled_periods.value, f->periods.value,
		    f->host_idle_percent.is_known ? host.text : "",
		    text_or(f->cgroup, "its cgroup"), cpus);
}

static void find_starvation(struct evidence *ev)
{
	const struct top_thread top = top_thread_by(ev, runnable_ns);
	SCOPED(buf) who = { 0 };

	if (top.percent < STARVED_PERCENT)
		return;
	thread_text(&who, top.thread.tid, top.thread.name);
	finding_add(ev, FINDING_CPU_STARVED, &top.figures,
		    "see what else runs on its CPUs, and check its affinity, cpuset and cpu.weight",
		    "thread %s was ready to run but had no CPU for %lu%% of %s, and no quota "
		    "explains it",
		    buf_text(&who), top.percent,
		    duration_phrase(ev->interval.duration_ns.value).text);
}

/* A throttled thread waits for a CPU too, so starvation is a finding only without throttling. */
void find_cpu_shortage(struct evidence *ev)
{
	if (!has_rates(ev))
		return;
	const struct figures throttling = throttling_figures(ev);
	if (throttling.throttled_percent.value >= THROTTLED_PERCENT)
		add_throttling(ev, &throttling);
	else
		find_starvation(ev);
}

static void add_place(struct buf *text, const struct frames *frames)
{
	const char *activity = stack_activity(frames);

	if (frames->len == 0)
		return;
	buf_add_text(text, "; when stopped it was in ");
	if (activity && frames_have_own(frames))
		buf_printf(text, "%s, for ", activity);
	frame_text(text, &frames->items[frames_first_own(frames)], FRAME_BRIEF);
}

static bool has_finding(const struct evidence *ev, enum finding_id id)
{
	VEC_EACH(finding, &ev->findings)
		if (finding->id == id)
			return true;
	return false;
}

/* Under a quota, a thread seems never to sleep although it has only fallen behind. */
void find_busy_thread(struct evidence *ev)
{
	const struct top_thread top = top_thread_by(ev, on_cpu_ns);
	const uint64_t waited =
		number_percent(top.time.grown.runnable_ns, ev->interval.duration_ns);
	SCOPED(buf) text = { 0 };

	if (!has_rates(ev) || !thread_is_busy(&top.time, &ev->interval) ||
	    has_finding(ev, FINDING_GC_BOUND) ||
	    (waited >= THROTTLED_PERCENT &&
	     throttling_figures(ev).throttled_percent.value >= THROTTLED_PERCENT))
		return;
	thread_text(&text, top.thread.tid, thread_name(&top.thread));
	buf_printf(&text, " was on a CPU for %lu%% of %s", top.percent,
		   duration_phrase(ev->interval.duration_ns.value).text);
	if (waited >= THROTTLED_PERCENT)
		buf_printf(&text, ", which is all that it was given: it waited for one for %lu%%",
			   waited);
	add_place(&text, &top.thread.frames);
	finding_add(ev, FINDING_CPU_BOUND, &top.figures,
		    "one stack is one sample: take a few more snapshots, and see whether it stays "
		    "there",
		    "thread %s", buf_text(&text));
}

void find_garbage_collection(struct evidence *ev)
{
	const struct interval *interval = &ev->interval;
	const struct runtime_info *runtime = &ev->runtime;
	const uint64_t percent = number_percent(interval->gc_ns, interval->duration_ns);
	const struct figures figures = { .interval_ns = interval->duration_ns,
					 .gc_ns = interval->gc_ns,
					 .used_bytes = runtime->heap_used_bytes,
					 .max_bytes = runtime->heap_max_bytes };

	if (!has_rates(ev) || percent < GC_PERCENT)
		return;
	finding_add(
		ev, FINDING_GC_BOUND, &figures,
		"'inquest heap' says what fills the heap; if that is all needed, allow it more",
		"it spent %lu%% of its time in garbage collection, in %lu pauses within %s; its "
		"heap is %lu%% full, with %s of %s",
		percent, interval->collections.value,
		duration_phrase(interval->duration_ns.value).text,
		number_percent(runtime->heap_used_bytes, runtime->heap_max_bytes),
		size_phrase(runtime->heap_used_bytes.value).text,
		size_phrase(runtime->heap_max_bytes.value).text);
}
