#include "collector/pipeline/interval.h"

#include <unistd.h>

#include "analysis/examiner/functions.h"
#include "analysis/examiner/objects.h"
#include "base/sys/clock.h"
#include "capture/survey/survey.h"
#include "collector/pipeline/debug_files.h"

#define WAKE_EVERY (50 * MILLISECOND)
#define DRAIN_EVERY (4 * MILLISECOND)
enum { SLOW_PROFILE_HZ = 100 };

void observation_release(struct observation *o)
{
	recording_release(&o->recording);
	profile_source_release(&o->profile);
	running_process_release(&o->running);
	evidence_release(&o->before);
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

	if (options.probes->len > 0 || options.profile_hz > 0)
		running_process_open(r, p);
	if (options.profile_hz > 0)
		running_process_find_runtime(r, p);
	options.wakes_for_samples = profile_reads_interpreter(r);
	o->profile = (struct profile_source){ &o->recording.profiler, r };
	recording_start(&o->recording, options,
			(struct uprobe_place){ p, &r->image.modules, &r->image.mappings,
					       r->image.saved.source, finder });
}

static void wait_and_drain(struct observation *o, const struct process *p, uint64_t ns)
{
	const bool reads_interpreter =
		o->recording.has_profile && profile_reads_interpreter(&o->running);

	if (reads_interpreter)
		perf_wait(&o->recording.profiler.events, ns);
	else
		clock_sleep(ns);
	recording_drain(&o->recording);
	if (reads_interpreter)
		profile_read_interpreter(&o->profile, p);
}

void observation_run(struct observation *o, const struct process *p, uint64_t ns,
		     struct recording_options options)
{
	const bool is_recording = recording_is_wanted(options);
	const bool fills_fast = options.trace_kinds != 0 || options.probes->len > 0 ||
				options.profile_hz > SLOW_PROFILE_HZ;
	SCOPED(cgroup) cgroup = { 0 };

	ignore_result(cgroup_open(&cgroup, p->dir, ERR_IGNORED));
	if (is_recording)
		start_recording(o, p, options);
	const uint64_t end = deadline_in(ns);
	survey_time(&o->before);
	survey_counters(&o->before, p, &cgroup);
	survey_threads(&o->before, p, THREADS_COUNTERS, 0);
	while (!deadline_passed(end) && !interrupt_pending() &&
	       faccessat(p->dir, "stat", F_OK, 0) == 0)
		wait_and_drain(o, p,
			       MIN(subtract_capped(end, clock_now()),
				   fills_fast ? DRAIN_EVERY : WAKE_EVERY));
	if (is_recording)
		recording_stop(&o->recording);
	examiner_release(&o->running.examiner);
	file_helper_release(&o->running.image.modules.helper);
}

void observation_describe(struct observation *o, struct evidence *ev)
{
	if (!o->before.time.monotonic_ns.is_known)
		return;
	survey_interval(ev, &o->before);
	recording_describe(&o->recording, ev);
}
