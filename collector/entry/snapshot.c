#include "collector/entry/snapshot.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "capture/trace/tracer.h"
#include "collector/entry/forked.h"
#include "collector/entry/stopped.h"
#include "collector/pipeline/hooks.h"
#include "collector/pipeline/interval.h"
#include "collector/pipeline/take.h"

enum { ATTEMPTS_MAX = 5 };
/* For each thread's notes, and for what the process adds before it is stopped. */
#define THREAD_BYTES (4 * KIB)
#define STAGE_SLACK (4 * MIB)

struct snapshot {
	struct job job;
	struct snapshot_options options;
	struct observation interval;
	struct clone clone;
	struct tracer tracer;
	struct forked forked;
};

static void snapshot_release(struct snapshot *s)
{
	job_release(&s->job);
	forked_release(&s->forked);
	tracer_release(&s->tracer);
	observation_release(&s->interval);
}

static bool open_target(struct process *p, pid_t pid, struct err *e)
{
	SCOPED_FD int memory = 0;

	if (!process_open(p, pid, e))
		return false;
	if (p->pid == getpid())
		return err_set(e, EINVAL, "process %d is this very command", pid);
	/* The kernel asks the same of this as of ptrace. */
	if (io_open(p->dir, "mem", O_RDONLY, &memory, e))
		return true;
	if (e->code == EACCES || e->code == EPERM)
		stop_explain_refusal(p, e);
	return err_about(e, "cannot capture process %d", p->pid);
}

/* After an exec or a change of ids it is the same process, but all that we know of it is stale. */
static bool reopen_target(struct job *j, struct err *e)
{
	SCOPED(process) now = { 0 };

	if (process_is_unchanged(&j->process))
		return true;
	if (!open_target(&now, j->process.pid, e) && e->code != ESRCH)
		return false;
	if (now.dir <= 0 || now.start_ticks != j->process.start_ticks)
		return err_set(e, ESRCH, "process %d ended before it could be captured",
			       j->process.pid);
	process_release(&j->process);
	j->process = TAKE(now);
	return true;
}

static bool may_fork(struct snapshot *s)
{
	struct job *j = &s->job;
	struct err e;

	s->clone = (struct clone){ &j->process, &j->cgroup, &j->image.mappings, .pid = 0 };
	if (!s->options.wants_fork || !job_wants_core(j))
		return false;
	if (clone_prepare(&s->clone, &j->image.memory, &e))
		return true;
	forked_note_refusal(j, &e);
	return false;
}

/* All that would otherwise lengthen the pause, and giving up on what cannot fit into it. */
static void prepare_copy(struct job *j, bool will_fork)
{
	const uint64_t bytes = mappings_estimate(&j->image.mappings);
	const uint64_t expected = bytes + process_status(&j->process, "Threads:") * THREAD_BYTES;
	struct err e;

	if (!job_wants_core(j))
		return;
	if (interrupt_pending()) {
		err_format(&e, ERR_INTERRUPTED, "we were told to end");
	} else if (bytes > policy_number(&j->policy, SET_MAX_CORE)) {
		err_format(&e, ERR_OVER_LIMIT, "it has %s of pages", size_phrase(bytes).text);
	} else {
		const bool is_staged = job_reserve_stage(j, expected + expected / 16 + STAGE_SLACK);
		if (will_fork)
			return;
		if (!is_staged)
			job_attach_logs(j); /* they come before the core, which is then written
					       during the pause */
		if (job_can_make_it(bytes, is_staged, policy_number(&j->policy, SET_MAX_PAUSE))) {
			stage_prefault(&j->image.stage, expected);
			return;
		}
		err_format(&e, ERR_DEADLINE, "its %s could not be %s in time",
			   size_phrase(bytes).text, is_staged ? "copied" : "compressed");
	}
	job_degrade_by(j, KEEP_STACKS, &e);
}

/* Another snapshot is worth waiting for. Two that start together may each get some threads. */
static bool stop_target(struct snapshot *s, bool will_fork, struct err *e)
{
	struct job *j = &s->job;
	const struct tracer_options options = { &j->process,
						policy_number(&j->policy, SET_MAX_PAUSE),
						will_fork ? &s->clone : NULL,
						policy_number(&j->policy, SET_MAX_HOLD) };
	const uint64_t patience = deadline_in(MIN(options.max_pause_ns, MINUTE));

	for (int tries = 1; !tracer_start(&s->tracer, options, e); tries++) {
		if (e->code != EPERM)
			return false;
		const bool is_ours = stop_explain_refusal(&j->process, e) == REFUSAL_OWN_TRACER;
		if (is_ours ? deadline_passed(patience) || interrupt_pending()
			    : e->code == EBUSY || tries >= ATTEMPTS_MAX)
			return false;
		tries -= is_ours;
		clock_sleep((5 + randombytes_uniform(20)) * MILLISECOND);
	}
	return true;
}

static bool is_stopped(void *context)
{
	const struct snapshot *s = context;

	return tracer_holds(&s->tracer) && process_is_unchanged(&s->job.process);
}

static uint64_t resume(void *context)
{
	struct snapshot *s = context;

	ignore_result(tracer_finish(&s->tracer, ERR_IGNORED));
	return s->tracer.held_ns;
}

static void take_stopped(struct snapshot *s, bool will_fork)
{
	struct job *j = &s->job;
	const struct tracer_report *report = &s->tracer.report;
	struct err e;

	if (report->stuck_threads > 0)
		untyped_evidence_gap(&j->evidence, "threads",
			     "%zu could not be stopped, being stuck in the kernel; the core lacks "
			     "their registers",
			     report->stuck_threads);
	if (will_fork && forked_take(&s->forked, j, &s->tracer))
		return;
	job_hold(j, (struct hold){ is_stopped, resume, s, report->deadline, SET_MAX_PAUSE });
	if (stopped_take_threads(j, buf_span(&s->tracer.registers), &e))
		stopped_take_rest(j, NULL);
	else
		unstopped_take(j, &e);
}

/* A process that has changed under us is ESTALE. */
static bool attempt(struct snapshot *s, struct err *e)
{
	struct job *j = &s->job;
	struct err failure;

	if (!reopen_target(j, e) || !job_forget(j, e))
		return false;
	job_survey(j, THREADS_LIVE);
	observation_describe(&s->interval, j);
	if (!job_decide(j, true, e))
		return false;
	json_put_text(j->capture, "method", "copy");
	j->hold.limit = SET_MAX_PAUSE;

	const bool is_open = job_open_memory(j, &j->process, &failure);
	const bool will_fork = is_open && may_fork(s);
	if (is_open)
		prepare_copy(j, will_fork);
	const bool has_stopped = is_open && stop_target(s, will_fork, &failure);
	if (!process_is_unchanged(&j->process)) {
		tracer_release(&s->tracer);
		s->tracer = (struct tracer){ 0 };
		return err_set(e, ESTALE, "process %d kept changing its program or its ids",
			       j->process.pid);
	}
	if (has_stopped) {
		take_stopped(s, will_fork);
	} else {
		json_put_ms(j->capture, "held_ms", s->tracer.held_ns);
		unstopped_take(j, &failure);
	}
	return true;
}

struct snapshot_options snapshot_options_of(const struct section *flags, const struct config *c)
{
	const bool wants_profile = config_get_for(c, flags, SET_PROFILE)->amount.value ||
				   flags->values[SET_PROFILE_RATE].is_set;

	return (struct snapshot_options){
		.interval_ns = config_get_for(c, flags, SET_FOR)->amount.value,
		.wants_fork = config_get_for(c, flags, SET_FORK)->amount.value,
		.recording = { wants_profile
				       ? config_get_for(c, flags, SET_PROFILE_RATE)->amount.value
				       : 0,
			       flags->values[SET_TRACE].amount.value,
			       &flags->values[SET_PROBE].texts },
	};
}

bool snapshot_take(const struct request *request, struct snapshot_options options, struct err *e)
{
	SCOPED(snapshot) s = { .options = options };

	if (options.interval_ns == 0 && recording_is_wanted(options.recording))
		return err_set(
			e, ERR_USAGE,
			"a profile, trace or probe needs an interval; give --for a time above 0");
	if (!open_target(&s.job.process, options.pid, e) ||
	    !job_begin(&s.job, request->trigger ? "trigger" : "snapshot", request, e))
		return false;
	if (options.interval_ns > 0)
		observation_run(&s.interval, &s.job, options.interval_ns, options.recording);
	for (int tries = 1; !attempt(&s, e); tries++)
		if (e->code != ESTALE || tries == ATTEMPTS_MAX)
			return false;
	tracer_release(&s.tracer);
	return job_finish(&s.job, e);
}
