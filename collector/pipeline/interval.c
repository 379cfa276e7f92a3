#include "collector/pipeline/interval.h"

#include <unistd.h>

#include "analysis/examiner/functions.h"
#include "analysis/examiner/objects.h"
#include "base/sys/clock.h"
#include "capture/survey/survey.h"
#include "collector/pipeline/debug_files.h"

#define WAKE_EVERY (50 * MILLISECOND)
#define DRAIN_EVERY (4 * MILLISECOND)
enum { SLOW_PROFILE_HZ = 100, LEVEL_STEPS = 10 };

void observation_release(struct observation *o)
{
	recording_release(&o->recording);
	profile_source_release(&o->profile);
	running_process_release(&o->running);
	evidence_release(&o->after);
	evidence_release(&o->before);
	cgroup_release(&o->cgroup);
}

static bool open_module(struct running_process *s, struct module *m)
{
	return module_open(&s->image.modules, m, &s->image.saved, &s->scratch);
}

static bool find_symbol(void *context, struct module *m, const char *symbol, uint64_t *offset)
{
	struct running_process *s = context;

	return open_module(s, m) && examiner_find_symbol(&s->examiner, examined_file_of(&m->file),
							 symbol, offset, ERR_IGNORED);
}

static bool read_function(void *context, struct module *m, uint64_t offset,
			  struct function_code *out, struct err *e)
{
	struct running_process *s = context;

	return (open_module(s, m) || err_set(e, ENOENT, "cannot open %s", m->path)) &&
	       examiner_read_function(&s->examiner, examined_file_of(&m->file), offset, out, e);
}

static enum breakpoint_safety check_return_site(void *context, struct module *m, uint64_t offset)
{
	struct running_process *s = context;

	if (!open_module(s, m))
		return BREAKPOINT_UNSAFE;
	return examiner_check_return_site(&s->examiner, examined_file_of(&m->file), offset);
}

static void start_recording(struct observation *o, const struct process *p,
			    struct recording_options options)
{
	struct running_process *r = &o->running;
	const struct code_finder finder = { find_symbol, read_function, check_return_site, r };

	options.wakes_for_samples = profile_reads_interpreter(r);
	o->profile = (struct profile_source){ &o->recording.profiler, r };
	recording_start(&o->recording, options,
			(struct uprobe_place){ p, &r->image.modules, &r->image.mappings,
					       r->image.saved.source, finder });
}

/*
 * Only Go and the JVM count anything for us. To ask every process would take its files and a child
 * of ours, and these signs are free: Go handles nearly every signal, and a JVM names a thread so.
 */
static bool may_have_counters(const struct process *p, const struct evidence *survey)
{
	VEC_EACH(thread, &survey->threads)
		if (text_equal(thread->name, "VM Thread"))
			return true;
	return process_handles_most_signals(p);
}

static void take_counters(struct observation *o, struct evidence *into)
{
	evidence_release(into);
	survey_time(into);
	survey_counters(into, o->process, &o->cgroup);
	survey_threads(into, o->process, THREADS_COUNTERS, 0);
}

static int by_id(const void *a, const void *b)
{
	return compare_u64(((const struct task *)a)->id, ((const struct task *)b)->id);
}

/* All that may take long, so that the processes of one interval then start together. */
static void prepare(struct observation *o, struct recording_options options)
{
	struct running_process *r = &o->running;

	ignore_result(cgroup_open(&o->cgroup, o->process->dir, ERR_IGNORED));
	survey_threads(&o->before, o->process, THREADS_COUNTERS, 0);
	const bool needs_runtime =
		options.profile_hz > 0 || may_have_counters(o->process, &o->before);
	if (needs_runtime || options.probes->len > 0)
		running_process_open(r, o->process);
	if (needs_runtime)
		running_process_find_runtime(r, o->process);
	o->earlier_tasks = unwinding_tasks(&r->unwinding);
	VEC_SORT(&o->earlier_tasks, by_id);
	if (recording_is_wanted(options))
		start_recording(o, o->process, options);
}

static void begin(struct observation *o)
{
	take_counters(o, &o->before);
	o->before.runtime = running_process_read_counters(&o->running);
	survey_fds(&o->before, o->process);
	survey_levels(&o->levels, o->process, &o->before.arena);
}

static void end(struct observation *o, bool is_recording)
{
	take_counters(o, &o->after);
	o->after.runtime = running_process_read_counters(&o->running);
	o->after.interval.levels = o->levels;
	if (is_recording)
		recording_stop(&o->recording);
	examiner_release(&o->running.examiner);
	file_helper_release(&o->running.image.modules.helper);
}

static bool reads_interpreter(const struct observation *o)
{
	return o->recording.has_profile && profile_reads_interpreter(&o->running);
}

/* An interpreter's frames are read soon after each sample, or at once if one process is observed.
 */
static void wait_and_drain(struct observations *all, uint64_t ns)
{
	bool is_urgent = false;

	VEC_EACH(o, all)
		is_urgent = is_urgent || reads_interpreter(o);
	if (is_urgent && all->len == 1)
		perf_wait(&all->items[0].recording.profiler.events, ns);
	else
		clock_sleep(is_urgent ? MIN(ns, MILLISECOND) : ns);
	VEC_EACH(o, all) {
		recording_drain(&o->recording);
		if (reads_interpreter(o))
			profile_read_interpreter(&o->profile, o->process);
	}
}

static bool should_go_on(const struct observations *all)
{
	VEC_EACH(o, all)
		if (faccessat(o->process->dir, "stat", F_OK, 0) == 0)
			return !interrupt_pending();
	return false;
}

void observations_run(struct observations *all, uint64_t ns, struct recording_options options)
{
	const bool fills_fast = options.trace_kinds != 0 || options.probes->len > 0 ||
				options.profile_hz > SLOW_PROFILE_HZ;

	VEC_EACH(o, all)
		prepare(o, options);
	VEC_EACH(o, all)
		begin(o);
	const uint64_t start = all->items[0].before.time.monotonic_ns.value;
	for (uint64_t step = 1; step <= LEVEL_STEPS && should_go_on(all); step++) {
		const uint64_t step_end = add_capped(start, divide_up(ns, LEVEL_STEPS) * step);
		while (!deadline_passed(step_end) && should_go_on(all))
			wait_and_drain(all, MIN(subtract_capped(step_end, clock_now()),
						fills_fast ? DRAIN_EVERY : WAKE_EVERY));
		VEC_EACH(o, all)
			survey_levels(&o->levels, o->process, &o->before.arena);
	}
	VEC_EACH(o, all)
		end(o, recording_is_wanted(options));
}

void observation_describe(struct observation *o, struct evidence *ev)
{
	if (!o->before.time.monotonic_ns.is_known)
		return;
	survey_interval(ev, &o->before, &o->after);
	ev->runtime = o->after.runtime;
	ev->earlier_tasks = o->earlier_tasks;
	VEC_EACH(task, &o->earlier_tasks)
		ev->interval.earlier_tasks =
			number_of(add_capped(ev->interval.earlier_tasks.value, task->count));
	recording_describe(&o->recording, ev);
}
