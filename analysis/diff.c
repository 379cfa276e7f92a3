#include "analysis/diff.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/origins.h"
#include "analysis/stack/own_frames.h"
#include "analysis/tables/lookup.h"
#include "analysis/tables/tally.h"
#include "bundle/evidence/schema.h"

// clang-format off
static STRUCT_SHAPE(diff_side,
	FIELD(diff_side, id), FIELD(diff_side, time), FIELD(diff_side, hostname),
	FIELD(diff_side, program), FIELD(diff_side, pid));

static ENUM_SHAPE(growth_group,
	[GROWTH_TOTAL] = "total", [GROWTH_MEMORY] = "memory", [GROWTH_FDS] = "fds",
	[GROWTH_THREADS] = "threads", [GROWTH_COUNTER] = "counter",
	[GROWTH_FD_TARGETS] = "fd-targets", [GROWTH_THREAD_ORIGINS] = "thread-origins",
	[GROWTH_TASKS] = "tasks");

static ENUM_SHAPE(growth_unit,
	[GROWTH_IN_BYTES] = "bytes", [GROWTH_IN_COUNT] = "count", [GROWTH_IN_US] = "us");

static STRUCT_SHAPE(growth,
	ENUM_FIELD(growth, group, growth_group), FIELD(growth, name),
	ENUM_FIELD(growth, unit, growth_unit), FIELD(growth, before), FIELD(growth, after),
	FIELD(growth, per_s));

static STRUCT_SHAPE(unmoved_thread,
	FIELD(unmoved_thread, tid), FIELD(unmoved_thread, name), FIELD(unmoved_thread, syscall),
	FIELD(unmoved_thread, in));

ENUM_SHAPE(binary_change,
	[BINARY_ADDED] = "added", [BINARY_REMOVED] = "removed", [BINARY_CHANGED] = "changed");

static STRUCT_SHAPE(changed_binary,
	FIELD(changed_binary, path), ENUM_FIELD(changed_binary, change, binary_change),
	FIELD(changed_binary, build_id_before), FIELD(changed_binary, build_id_after));

STRUCT_SHAPE(diff,
	STRUCT_FIELD(diff, before, diff_side), STRUCT_FIELD(diff, after, diff_side),
	FIELD(diff, same_process), FIELD(diff, elapsed_ns), LIST_FIELD(diff, growth, growth),
	LIST_FIELD(diff, unmoved_threads, unmoved_thread),
	LIST_FIELD(diff, binaries, changed_binary));
// clang-format on

void diff_release(struct diff *d)
{
	arena_release(&d->arena);
	*d = (struct diff){ 0 };
}

static bool known_and_equal(struct number a, struct number b)
{
	return a.is_known && number_equal(a, b);
}

static void add_growth(struct diff *d, struct growth growth)
{
	const double change = (double)growth.after - (double)growth.before;

	if (growth.before == growth.after)
		return;
	if (d->same_process.value && d->elapsed_ns > 0)
		growth.per_s = real_of(change * (double)SECOND / (double)d->elapsed_ns);
	LIST_PUSH(&d->arena, &d->growth, growth);
}

static void compare_figures(struct diff *d, const struct evidence *before,
			    const struct evidence *after)
{
	// clang-format off
#define TOTAL(name, unit, member) \
	{ GROWTH_TOTAL, GROWTH_IN_##unit, name, before->member, after->member }
#define COUNTER(name, unit, member) \
	{ GROWTH_COUNTER, GROWTH_IN_##unit, name, before->member, after->member }
#define STALL(resource) pressure.in[SCOPE_CGROUP].of[resource].some.total_us
	const struct {
		enum growth_group group;
		enum growth_unit unit;
		const char *name;
		struct number before, after;
	} figures[] = {
		TOTAL("resident memory", BYTES, process.memory.resident_bytes),
		TOTAL("swapped memory", BYTES, process.memory.swap_bytes),
		TOTAL("cgroup memory", BYTES, cgroup.memory_current),
		TOTAL("fds", COUNT, process.fd_count),
		TOTAL("threads", COUNT, process.thread_count),
		COUNTER("read", BYTES, process.io.read_bytes),
		COUNTER("written", BYTES, process.io.written_bytes),
		COUNTER("cgroup CPU time", US, cgroup.cpu_stat.usage_usec),
		COUNTER("throttled periods", COUNT, cgroup.limits.cpu.stat.nr_throttled),
		COUNTER("OOM kills", COUNT, cgroup.memory_events.oom_kill),
		COUNTER("major faults in the cgroup", COUNT, cgroup.memory_stat.pgmajfault),
		COUNTER("CPU stall", US, STALL(RESOURCE_CPU)),
		COUNTER("memory stall", US, STALL(RESOURCE_MEMORY)),
		COUNTER("I/O stall", US, STALL(RESOURCE_IO)),
	};
#undef TOTAL
#undef COUNTER
#undef STALL
	// clang-format on

	ARRAY_EACH(f, figures)
		if ((d->same_process.value || f->group != GROWTH_COUNTER) &&
		    number_is_finite(f->before) && number_is_finite(f->after))
			add_growth(d, (struct growth){ f->group, f->name, f->unit, f->before.value,
						       f->after.value });
}

/* Each of these returns whether the evidence has the list that is counted. */

static bool tally_memory(struct tally *out, struct arena *arena, const struct evidence *ev)
{
	VEC_EACH(mapping, &ev->process.memory.by_name)
		tally_add(out, arena, mapping->name, mapping->resident_bytes);
	return ev->process.memory.by_name.is_known;
}

static bool tally_fds(struct tally *out, struct arena *arena, const struct evidence *ev)
{
	VEC_EACH(fd, &ev->process.fds)
		tally_add(out, arena, NAME_OR(descriptor_kind, fd->kind, "?"), 1);
	return ev->process.fds.is_known;
}

static bool tally_fd_targets(struct tally *out, struct arena *arena, const struct evidence *ev)
{
	VEC_EACH(fd, &ev->process.fds) {
		SCOPED(buf) class = { 0 };
		descriptor_add_class(&class, fd, &ev->process);
		tally_add(out, arena, buf_text(&class), 1);
	}
	return ev->process.fds.is_known;
}

static bool tally_thread_origins(struct tally *out, struct arena *arena, const struct evidence *ev)
{
	VEC_EACH(thread, &ev->threads) {
		SCOPED(buf) class = { 0 };
		thread_add_class(&class, thread);
		tally_add(out, arena, buf_text(&class), 1);
	}
	return ev->threads.is_known;
}

static bool tally_tasks(struct tally *out, struct arena *arena, const struct evidence *ev)
{
	VEC_EACH(task, &ev->tasks) {
		SCOPED(buf) class = { 0 };
		task_add_class(&class, task);
		tally_add(out, arena, buf_text(&class), task->count);
	}
	return ev->tasks.is_known;
}

static bool tally_threads(struct tally *out, struct arena *arena, const struct evidence *ev)
{
	VEC_EACH(thread, &ev->threads)
		tally_add(out, arena, text_or(thread->name, "?"), 1);
	return ev->threads.is_known;
}

static const struct breakdown {
	enum growth_group group;
	enum growth_unit unit;
	bool (*tally)(struct tally *, struct arena *, const struct evidence *);
} breakdowns[] = {
	{ GROWTH_MEMORY, GROWTH_IN_BYTES, tally_memory },
	{ GROWTH_FDS, GROWTH_IN_COUNT, tally_fds },
	{ GROWTH_THREADS, GROWTH_IN_COUNT, tally_threads },
	{ GROWTH_FD_TARGETS, GROWTH_IN_COUNT, tally_fd_targets },
	{ GROWTH_THREAD_ORIGINS, GROWTH_IN_COUNT, tally_thread_origins },
	{ GROWTH_TASKS, GROWTH_IN_COUNT, tally_tasks },
};

/* A name that one capture lacks counts as 0 there. */
static void compare_breakdown(struct diff *d, const struct breakdown *b,
			      const struct evidence *before, const struct evidence *after)
{
	SCOPED(tally) earlier = { 0 };
	SCOPED(tally) later = { 0 };

	if (!b->tally(&earlier, &d->arena, before) || !b->tally(&later, &d->arena, after))
		return;
	VEC_EACH(was, &earlier)
		tally_add(&later, &d->arena, was->name, 0);
	VEC_EACH(is, &later) {
		const struct tally_entry *was = tally_find(&earlier, is->name);
		add_growth(d, (struct growth){ b->group, is->name, b->unit, was ? was->count : 0,
					       is->count });
	}
}

static bool frames_equal(const struct frame *a, const struct frame *b)
{
	return a->pc.is_known == b->pc.is_known && a->pc.value == b->pc.value &&
	       text_equal(a->module, b->module) && text_equal(a->function, b->function) &&
	       number_equal(a->line, b->line) && a->exact == b->exact &&
	       a->interrupted == b->interrupted && a->after_gap == b->after_gap &&
	       number_equal(a->recursion.frames, b->recursion.frames) &&
	       number_equal(a->recursion.times, b->recursion.times);
}

static bool stacks_equal(const struct frames *a, const struct frames *b)
{
	for (size_t i = 0; i < MIN(a->len, b->len); i++)
		if (!frames_equal(&a->items[i], &b->items[i]))
			return false;
	return a->len == b->len;
}

static uint64_t increase_of(struct number before, struct number after)
{
	return subtract_capped(number_or(after, 0), number_or(before, 0));
}

/* A capture wakes a sleeping thread briefly, so a few switches and a little time do not count. */
static bool has_moved(const struct thread *before, const struct thread *after)
{
	const uint64_t capture_switches = 6, capture_ns = 100 * MILLISECOND;
	const struct thread_counters *was = &before->counters, *is = &after->counters;

	return !known_and_equal(before->start_ticks, after->start_ticks) ||
	       after->state == THREAD_RUNNING || !stacks_equal(&before->frames, &after->frames) ||
	       increase_of(was->voluntary_switches, is->voluntary_switches) > capture_switches ||
	       increase_of(was->on_cpu_ns, is->on_cpu_ns) > capture_ns;
}

static void add_unmoved(struct diff *d, const struct thread *thread)
{
	SCOPED(buf) place = { 0 };

	frame_text(&place, &thread->frames.items[frames_first_own(&thread->frames)], FRAME_NAME);
	LIST_PUSH(&d->arena, &d->unmoved_threads,
		  (struct unmoved_thread){ thread->tid, thread->name, thread->syscall,
					   arena_string(&d->arena, buf_span(&place)) });
}

static void compare_threads(struct diff *d, const struct evidence *before,
			    const struct evidence *after)
{
	SCOPED(lookup) earlier = { 0 };
	uint64_t before_ns = 0, after_ns = 0;

	VEC_EACH(thread, &before->threads)
		lookup_put(&earlier, &d->arena, INDEX_KEY(thread->tid), thread);
	VEC_EACH(thread, &after->threads) {
		const struct thread *was = lookup_get(&earlier, INDEX_KEY(thread->tid));
		before_ns += was ? number_or(was->counters.on_cpu_ns, 0) : 0;
		after_ns += number_or(thread->counters.on_cpu_ns, 0);
		if (was && thread->frames.len > 0 && !has_moved(was, thread))
			add_unmoved(d, thread);
	}
	add_growth(d, (struct growth){ GROWTH_COUNTER, "CPU time of its threads", GROWTH_IN_US,
				       before_ns / 1000, after_ns / 1000 });
}

static const char *path_of(const struct module_info *module)
{
	return text_or(module->path, "?");
}

/* The hash is the surer sign, but only a stored binary has one. */
static bool is_same_binary(const struct module_info *a, const struct module_info *b)
{
	return a->blake2b && b->blake2b ? text_equal(a->blake2b, b->blake2b)
					: text_equal(a->build_id, b->build_id);
}

static void compare_binaries(struct diff *d, const struct evidence *before,
			     const struct evidence *after)
{
	SCOPED(lookup) earlier = { 0 };
	SCOPED(lookup) later = { 0 };

	VEC_EACH(module, &before->modules)
		lookup_put(&earlier, &d->arena, span_of(path_of(module)), module);
	VEC_EACH(module, &after->modules)
		lookup_put(&later, &d->arena, span_of(path_of(module)), module);
	VEC_EACH(item, &later) {
		const struct module_info *is = *item;
		const struct module_info *was = lookup_get(&earlier, span_of(path_of(is)));
		if (!was || !is_same_binary(was, is))
			LIST_PUSH(&d->arena, &d->binaries,
				  (struct changed_binary){
					  path_of(is), was ? BINARY_CHANGED : BINARY_ADDED,
					  was ? was->build_id : NULL, is->build_id });
	}
	VEC_EACH(item, &earlier) {
		const struct module_info *was = *item;
		if (!lookup_get(&later, span_of(path_of(was))))
			LIST_PUSH(&d->arena, &d->binaries,
				  (struct changed_binary){ path_of(was), BINARY_REMOVED,
							   was->build_id });
	}
}

static struct diff_side side_of(const struct evidence *ev, struct arena *arena)
{
	return (struct diff_side){ .id = ev->id,
				   .time = ev->time.wall,
				   .hostname = ev->host.hostname,
				   .program = ev->process.comm,
				   .pid = ev->process.pid,
				   .unknown = shape_empty_object(arena) };
}

/* The wall clock can be set back, so it is used only between boots. 0 if the time is not known. */
static uint64_t capture_time_ns(const struct evidence *ev, bool is_same_boot)
{
	uint64_t wall_ns = 0;

	if (is_same_boot)
		return number_or(ev->time.boottime_ns, 0);
	return moment_parse(span_of(ev->time.wall), 0, &wall_ns, ERR_IGNORED) ? wall_ns : 0;
}

bool diff_evidence(const struct evidence *a, const struct evidence *b, struct diff *out,
		   struct err *e)
{
	const bool is_same_boot = a->host.boot_id && text_equal(a->host.boot_id, b->host.boot_id);
	const uint64_t a_ns = capture_time_ns(a, is_same_boot),
		       b_ns = capture_time_ns(b, is_same_boot);
	const struct evidence *before = a_ns <= b_ns ? a : b, *after = a_ns <= b_ns ? b : a;
	SCOPED(diff) d = {
		.same_process =
			flag_of(is_same_boot && known_and_equal(a->process.pid, b->process.pid) &&
				known_and_equal(a->process.start_ticks, b->process.start_ticks)),
		.elapsed_ns = MAX(a_ns, b_ns) - MIN(a_ns, b_ns),
		.growth.is_known = true,
		.unmoved_threads.is_known = true,
		.binaries.is_known = true,
	};

	d.before = side_of(before, &d.arena);
	d.after = side_of(after, &d.arena);
	compare_figures(&d, before, after);
	ARRAY_EACH(breakdown, breakdowns)
		compare_breakdown(&d, breakdown, before, after);
	if (d.same_process.value)
		compare_threads(&d, before, after);
	compare_binaries(&d, before, after);
	if (!arena_check(&d.arena, e))
		return false;
	*out = TAKE(d);
	return true;
}
