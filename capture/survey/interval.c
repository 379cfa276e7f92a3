#include "base/data/json.h"
#include "bundle/evidence/schema.h"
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

/* Sets `*out` to the growth of each counter in a struct, whether or not it has a member there. */
static void grow(const struct shape *shape, const void *before, const void *after,
		 struct arena *arena, void *out)
{
	json_auto_t *earlier = NULL;
	json_auto_t *later = NULL;

	if (!shape_write(shape, before, &earlier) || !shape_write(shape, after, &later))
		return;
	json_auto_t *grown = growth(earlier, later);
	shape_read(shape, grown, arena, out);
}

static void grow_cgroup(struct evidence *ev, const struct cgroup_info *before,
			const struct cgroup_info *after)
{
	json_auto_t *earlier = NULL;
	json_auto_t *later = NULL;
	json_auto_t *counters = json_object();

	if (!shape_write(&cgroup_info_shape, before, &earlier) ||
	    !shape_write(&cgroup_info_shape, after, &later))
		return;
	json_auto_t *all = growth(earlier, later);
	ARRAY_EACH(file, counter_files)
		json_put_from(counters, *file, all);
	ARRAY_EACH(key, counter_keys) {
		const json_t *file = json_object_get(all, (*key)[0]);
		if (json_object_get(file, (*key)[1]))
			json_put_from(json_child(counters, (*key)[0]), (*key)[1], file);
	}
	shape_read(&cgroup_info_shape, counters, &ev->arena, &ev->interval.cgroup);
}

/* The lists of threads are in the order of their ids. NULL if that has no such thread. */
static const struct thread *same_thread(const struct evidence *in, const struct thread *thread)
{
	const struct thread *same = VEC_FLOOR(&in->threads, tid, thread->tid);

	return same && same->tid == thread->tid &&
			       number_equal(same->start_ticks, thread->start_ticks)
		       ? same
		       : NULL;
}

static void add_thread(struct evidence *ev, const struct thread *before, const struct thread *after)
{
	const struct thread *now = same_thread(ev, after);
	struct thread_time time = { after->tid, evidence_text(ev, after->name) };

	grow(&thread_counters_shape, &before->counters, &after->counters, &ev->arena, &time.grown);
	if (time.grown.on_cpu_ns.is_known && time.grown.runnable_ns.is_known)
		time.asleep_ns = number_of(
			subtract_capped(ev->interval.duration_ns.value,
					time.grown.on_cpu_ns.value + time.grown.runnable_ns.value));
	if (now && now->state != THREAD_RUNNING)
		time.asleep_in = text_or(now->syscall, now->wchan);
	LIST_PUSH(&ev->arena, &ev->interval.threads, time);
}

static void copy_samples(struct samples *to, const struct samples *from, struct arena *arena)
{
	VEC_EACH(sample, from)
		LIST_PUSH(arena, to, *sample);
}

static void compare_descriptors(struct evidence *ev, const struct process_info *before)
{
	/* Past the end of a list that was cut, nothing is known. */
	if (!before->fds.is_known || before->fd_count.value > before->fds.len)
		return;
	VEC_EACH(d, &ev->process.fds) {
		const struct descriptor *earlier = VEC_FLOOR(&before->fds, fd, d->fd);
		d->is_new =
			!earlier || earlier->fd != d->fd || !text_equal(earlier->target, d->target);
		if (!d->is_new)
			d->earlier_backlog = earlier->backlog;
	}
}

static struct number increase(struct number before, struct number after)
{
	return number_if(before.is_known && after.is_known,
			 subtract_capped(after.value, before.value));
}

void survey_interval(struct evidence *ev, const struct evidence *before,
		     const struct evidence *after)
{
	struct interval *interval = &ev->interval;
	const struct levels *levels = &after->interval.levels;

	interval->start_monotonic_ns = before->time.monotonic_ns;
	interval->duration_ns = increase(before->time.monotonic_ns, after->time.monotonic_ns);
	/* A thread that is new has nothing to grow from. */
	VEC_EACH(thread, &after->threads)
		if (same_thread(before, thread))
			add_thread(ev, same_thread(before, thread), thread);
	grow_cgroup(ev, &before->cgroup, &after->cgroup);
	grow(&cpu_stat_shape, &before->cgroup.limits.cpu.stat, &after->cgroup.limits.cpu.stat,
	     &ev->arena, &interval->limiting_cpu);
	grow(&pressure_shape, &before->pressure, &after->pressure, &ev->arena, &interval->pressure);
	grow(&cpu_time_shape, &before->host.cpu_time, &after->host.cpu_time, &ev->arena,
	     &interval->host_cpu_time);
	grow(&io_counters_shape, &before->process.io, &after->process.io, &ev->arena,
	     &interval->io);
	copy_samples(&interval->levels.memory_bytes, &levels->memory_bytes, &ev->arena);
	copy_samples(&interval->levels.fds, &levels->fds, &ev->arena);
	copy_samples(&interval->levels.threads, &levels->threads, &ev->arena);
	interval->levels.blocked = levels->blocked;
	interval->gc_ns = increase(before->runtime.gc_ns, after->runtime.gc_ns);
	interval->collections = increase(before->runtime.collections, after->runtime.collections);
	compare_descriptors(ev, &before->process);
}
