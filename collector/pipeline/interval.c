#include "collector/pipeline/interval.h"

#include <unistd.h>

#include "base/sys/clock.h"
#include "collector/pipeline/take.h"

#define WAKE_EVERY (50 * MILLISECOND)
#define DRAIN_EVERY (4 * MILLISECOND)

void observation_release(struct observation *i)
{
	recording_release(&i->recording);
	untyped_evidence_release(&i->before);
}

static void start_recording(struct recording *r, struct job *j, struct recording_options options)
{
	struct image *image = &j->image;

	if (options.probes->len > 0 && job_open_memory(j, &j->process, ERR_IGNORED)) {
		survey_identity(&j->evidence, &j->process);
		image->saved.source = live_memory_reader(&image->memory);
		job_take_modules(j);
	}
	recording_start(r, options,
			(struct uprobe_place){ &image->modules, &image->mappings, &image->saved,
					       &j->process });
}

void observation_run(struct observation *i, struct job *j, uint64_t ns,
		     struct recording_options options)
{
	const struct process *p = &j->process;
	const bool is_recording = recording_is_wanted(options);
	const uint64_t nap =
		options.trace_kinds != 0 || options.probes->len > 0 || options.profile_hz > 100
			? DRAIN_EVERY
			: WAKE_EVERY;
	SCOPED(cgroup) cgroup = { 0 };

	if (!evidence_begin(&i->before, ERR_IGNORED))
		return;
	ignore_result(cgroup_open(&cgroup, p->dir, ERR_IGNORED));
	if (is_recording)
		start_recording(&i->recording, j, options);
	const uint64_t end = deadline_in(ns);
	survey_time(&i->before);
	survey_counters(&i->before, p, &cgroup);
	survey_threads(&i->before, p, THREADS_COUNTERS);
	while (!deadline_passed(end) && !interrupt_pending() &&
	       faccessat(p->dir, "stat", F_OK, 0) == 0) {
		clock_sleep(MIN(subtract_capped(end, clock_now()), nap));
		recording_drain(&i->recording);
	}
	if (is_recording)
		recording_stop(&i->recording);
}

void observation_describe(struct observation *i, struct job *j)
{
	if (!i->before.json)
		return;
	survey_interval(&j->evidence, &i->before);
	recording_describe(&i->recording, &j->evidence);
	j->profiler = i->recording.has_profile ? &i->recording.profiler : NULL;
}
