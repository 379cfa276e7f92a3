#include "collector/entry/snapshot.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "collector/hold/clone.h"
#include "collector/hold/copied.h"
#include "collector/hold/precopy.h"
#include "collector/pipeline/finish.h"
#include "collector/pipeline/interval.h"
#include "collector/pipeline/take_held.h"

enum { ATTEMPTS_MAX = 5, INCIDENT_PROCESSES_MAX = 1000, FILES_PER_MEMBER = 16 };
enum { MANY_THREADS = 64 };
#define STACKLIKE_BYTES (256 * KIB)

static bool open_target(struct process *p, pid_t pid, struct err *e)
{
	SCOPED_FD int memory = 0;

	if (!process_open(p, pid, e))
		return false;
	if (p->pid == getpid())
		return err_set(e, EINVAL, "process %d is this very command", pid);
	/* The kernel makes the same check for this file as for ptrace. */
	if (io_open(p->dir, "mem", O_RDONLY, &memory, e))
		return true;
	if (e->code == EACCES || e->code == EPERM)
		stop_explain_refusal(p, e);
	return err_about(e, "cannot capture process %d", p->pid);
}

/* After an exec or a change of ids it is the same process, but all that we know of it is stale. */
static bool reopen_target(struct process *target, struct err *e)
{
	SCOPED(process) now = { 0 };

	if (process_is_unchanged(target))
		return true;
	if (!open_target(&now, target->pid, e) && e->code != ESRCH)
		return false;
	if (now.dir <= 0 || now.start_ticks != target->start_ticks)
		return err_set(e, ESRCH, "process %d ended before it could be captured",
			       target->pid);
	process_release(target);
	*target = TAKE(now);
	return true;
}

static void note_no_fork(struct evidence *ev, const struct err *why)
{
	evidence_gap(ev, GAP_FORK, "it was copied instead, since %s", why->text);
}

/*
 * The stacks are normally saved first, in case time runs out. But where they are most of the
 * memory, that takes longer than to copy everything and to find them in the copy afterwards.
 */
static bool is_mostly_stacks(const struct pipeline *p)
{
	const uint64_t threads = p->allowance.size.threads;

	return verdict_wants_core(&p->verdict) && p->core.stage.bytes && threads >= MANY_THREADS &&
	       mappings_estimate(&p->image.mappings) <= threads * STACKLIKE_BYTES;
}

/* Prepares the copy, and the clone if one is wanted and safe, and says how to stop the target. */
static bool prepare_stop(struct pipeline *p, struct clone *clone, bool wants_fork,
			 struct hold *hold, struct tracer_options *out, struct err *e)
{
	const struct process *target = clone->site.process;
	struct err refusal;

	if (!hold_open_memory(hold, target, &p->image.mappings, e) ||
	    !headroom_check_stop(target, e))
		return false;
	const bool will_fork = wants_fork && clone_prepare(clone, &hold->memory, &refusal);
	if (wants_fork && !will_fork)
		note_no_fork(&p->evidence, &refusal);
	take_prepare(p, target, hold, !will_fork);
	*out = (struct tracer_options){ target, hold->limit.ns, will_fork ? clone : NULL,
					policy_number(&p->policy, SET_MAX_HOLD),
					.registers = !will_fork && is_mostly_stacks(p)
							     ? REGISTERS_LATER
							     : REGISTERS_FIRST };
	return true;
}

/* Copies all while the tracer reads the registers. If that fails, the stop serves as any other. */
static bool copy_at_once(struct pipeline *p, struct stop_hold *stop, struct hold *hold,
			 struct err *e)
{
	core_begin_copy(&p->core);
	const bool is_copied =
		copied_hold_fill(&p->core.copy, &p->image.mappings, hold, ERR_IGNORED);
	if (!stop_hold_await_registers(stop, hold, e)) {
		mappings_forget_copies(&p->image.mappings);
		return false;
	}
	if (is_copied)
		copied_hold_begin(stop, &p->core.copy, policy_number(&p->policy, SET_MAX_HOLD),
				  hold);
	return true;
}

static struct hold_limit pause_limit(const struct pipeline *p)
{
	return (struct hold_limit){ .is_pause = true, policy_number(&p->policy, SET_MAX_PAUSE) };
}

static void note_stuck_threads(struct evidence *ev, const struct stop_hold *stop)
{
	if (stop->tracer.report.stuck_threads > 0)
		evidence_gap(ev, GAP_THREADS,
			     "%zu could not be stopped, being stuck in the kernel; the core lacks "
			     "their registers",
			     stop->tracer.report.stuck_threads);
}

/* Returns whether it has taken the target. If not, `held_ns` is what the attempt has cost. */
static bool take_precopied(struct pipeline *p, const struct process *target,
			   const struct cgroup *cgroup, uint64_t *held_ns)
{
	struct mappings *map = &p->image.mappings;
	SCOPED(precopy_hold) precopy = { { target, cgroup, map }, p->request->progress };
	SCOPED(hold) hold = { pause_limit(p) };
	struct err e;
	const bool is_safe = hold_open_memory(&hold, target, map, &e) &&
			     headroom_check_stop(target, &e) &&
			     precopy_hold_prepare(&precopy, &hold, &e);

	if (is_safe)
		take_prepare(p, target, &hold, false);
	if (!verdict_wants_core(&p->verdict))
		return false;
	if (!is_safe || !take_prepare_precopy(p, &e) ||
	    !precopy_hold_begin(&precopy, &p->core.copy, map,
				policy_number(&p->policy, SET_MAX_HOLD), &hold, &e)) {
		evidence_gap(&p->evidence, GAP_PRECOPY, "it was not pre-copied, since %s", e.text);
		core_free_stage(&p->core, &p->allowance);
		*held_ns = precopy.held_ns;
		return false;
	}
	p->evidence.capture.method = METHOD_PRECOPY;
	note_stuck_threads(&p->evidence, &precopy.stop);
	take_held(p, target, &hold);
	return true;
}

/* Holds the target and takes it. A target that has changed under us is ESTALE. */
static bool take_target(struct pipeline *p, const struct process *target,
			const struct cgroup *cgroup, bool wants_fork, struct err *e)
{
	struct evidence *ev = &p->evidence;
	struct clone clone = { { target, cgroup, &p->image.mappings } };
	struct tracer_options options = { 0 };
	SCOPED(stop_hold) stop = { 0 };
	SCOPED(clone_hold) cloned = { 0 };
	SCOPED(hold) hold = { pause_limit(p) };
	struct err failure;
	const bool has_stopped =
		prepare_stop(p, &clone, wants_fork && verdict_wants_core(&p->verdict), &hold,
			     &options, &failure) &&
		stop_hold_begin(&stop, options, &hold, &failure) &&
		(options.registers == REGISTERS_FIRST || copy_at_once(p, &stop, &hold, &failure));

	if (!process_is_unchanged(target))
		return err_set(e, ESTALE, "process %d kept changing its program or its ids",
			       target->pid);
	ev->capture.method = METHOD_COPY;
	if (!has_stopped) {
		take_unheld(p, target, &hold, &failure);
		return true;
	}
	if (options.clone &&
	    clone_hold_begin(&cloned, &stop, &p->image.mappings,
			     policy_number(&p->policy, SET_MAX_HOLD), &hold, &failure))
		ev->capture.method = METHOD_FORK;
	else if (options.clone)
		note_no_fork(ev, &failure);
	note_stuck_threads(ev, &stop);
	take_held(p, target, &hold);
	return true;
}

static bool attempt(struct pipeline *p, struct process *target, struct observation *observation,
		    enum pause_method method, struct err *e)
{
	SCOPED(cgroup) cgroup = { 0 };
	uint64_t tried_ns = 0;

	if (!reopen_target(target, e) || !pipeline_start_over(p, e))
		return false;
	p->allowance.leaves_a_core = method == PAUSE_AFTER_PRECOPY;
	pipeline_survey(p, target, &cgroup, THREADS_LIVE);
	observation_describe(observation, &p->evidence);
	if (!pipeline_decide(p, true, e))
		return false;
	pipeline_attach_service_log(p, UNLIMITED);
	if (method == PAUSE_AFTER_PRECOPY && verdict_wants_core(&p->verdict) &&
	    take_precopied(p, target, &cgroup, &tried_ns))
		return true;
	if (!take_target(p, target, &cgroup, method != PAUSE_TO_COPY, e))
		return false;
	p->evidence.capture.held_ms.value += milliseconds_of(tried_ns).value;
	return true;
}

struct snapshot_options snapshot_options_of(const struct section *flags, const struct config *c)
{
	const bool wants_profile = config_get_for(c, flags, SET_PROFILE)->amount.value ||
				   flags->values[SET_PROFILE_RATE].is_set;

	return (struct snapshot_options){
		.interval_ns = config_get_for(c, flags, SET_FOR)->amount.value,
		.method = config_get_for(c, flags, SET_LOW_PAUSE)->amount.value
				  ? PAUSE_AFTER_PRECOPY
			  : config_get_for(c, flags, SET_FORK)->amount.value ? PAUSE_TO_FORK
									     : PAUSE_TO_COPY,
		.recording = { wants_profile
				       ? config_get_for(c, flags, SET_PROFILE_RATE)->amount.value
				       : 0,
			       flags->values[SET_TRACE].amount.value,
			       &flags->values[SET_PROBE].texts },
	};
}

static bool check_options(struct snapshot_options options, struct err *e)
{
	return options.interval_ns > 0 || !recording_is_wanted(options.recording) ||
	       err_set(e, ERR_USAGE,
		       "a profile, trace or probe needs an interval; give --for a time above 0");
}

static bool take_and_finish(struct pipeline *p, struct process *target,
			    struct observation *observation, enum pause_method method,
			    struct err *e)
{
	for (int tries = 1; !attempt(p, target, observation, method, e); tries++)
		if (e->code != ESTALE || tries == ATTEMPTS_MAX)
			return false;
	return pipeline_finish(p, observation_profile(observation), e);
}

bool snapshot_take(const struct request *request, struct snapshot_options options, struct err *e)
{
	SCOPED(process) target = { 0 };
	SCOPED(observation) observation = { .process = &target };
	SCOPED(pipeline) p = { 0 };

	if (!check_options(options, e) || !open_target(&target, options.pid, e) ||
	    !pipeline_begin(&p, request->trigger ? KIND_TRIGGER : KIND_SNAPSHOT, request, e))
		return false;
	if (options.interval_ns > 0)
		observations_run(&(struct observations){ &observation, 1 }, options.interval_ns,
				 options.recording);
	return take_and_finish(&p, &target, &observation, options.method, e);
}

/* The processes of an incident. Each has the observation of the same number. */
struct service {
	struct request request;
	struct process *targets;
	struct observations observations;
	size_t taken, failed;
	struct err failure; /* the last */
};

static void service_release(struct service *s)
{
	for (size_t n = 0; n < s->observations.len; n++) {
		observation_release(&s->observations.items[n]);
		process_release(&s->targets[n]);
	}
	free(s->observations.items);
	free(s->targets);
}

static void note_failure(struct service *s, const struct err *e)
{
	if (e->code != ESRCH) {
		request_notify(&s->request, "%s", e->text);
		s->failed++;
	}
	if (e->code != ESRCH || s->failed == 0)
		s->failure = *e;
}

static bool open_service(struct service *s, const struct ids *pids, struct err *e)
{
	if (pids->len > INCIDENT_PROCESSES_MAX)
		return err_set(e, E2BIG, "there are %zu processes, and an incident may have %d",
			       pids->len, INCIDENT_PROCESSES_MAX);
	io_raise_file_limit(KIB + FILES_PER_MEMBER * pids->len);
	s->targets = calloc(pids->len + 1, sizeof *s->targets);
	s->observations.items = calloc(pids->len + 1, sizeof *s->observations.items);
	if (!s->targets || !s->observations.items)
		return err_memory(e);
	VEC_EACH(pid, pids) {
		struct process *target = &s->targets[s->observations.len];
		if (open_target(target, *pid, e)) {
			s->observations.items[s->observations.len++].process = target;
		} else {
			process_release(target);
			note_failure(s, e);
		}
	}
	return true;
}

static void take_member(struct service *s, size_t n, enum pause_method method)
{
	const struct path output = request_free_output(&s->request);
	struct request each = s->request;
	SCOPED(pipeline) p = { 0 };
	struct err e;

	each.output = each.output ? output.text : NULL;
	if (pipeline_begin(&p, KIND_SNAPSHOT, &each, &e) &&
	    take_and_finish(&p, &s->targets[n], &s->observations.items[n], method, &e))
		s->taken++;
	else
		note_failure(s, &e);
}

bool snapshot_take_incident(const struct request *request, struct snapshot_options options,
			    const struct ids *pids, struct err *e)
{
	const struct phrase made_up = phrase_format("i-%08x", randombytes_random());
	const struct path output = request_free_output(request);
	struct request trial = *request;
	SCOPED(service) s = { *request };

	trial.output = request->output ? output.text : NULL;
	s.request.incident = text_or(request->incident, made_up.text);
	err_set(&s.failure, ESRCH, "there is no process to capture");
	if (!check_options(options, e) || !pipeline_check(&trial, e) || !open_service(&s, pids, e))
		return false;
	if (options.interval_ns > 0 && s.observations.len > 0)
		observations_run(&s.observations, options.interval_ns, options.recording);
	for (size_t n = 0; n < s.observations.len && (n == 0 || !interrupt_pending()); n++)
		take_member(&s, n, options.method);
	*e = s.failure;
	if (s.taken == 0)
		return false;
	if (!request->output)
		request_notify(request, "'inquest show --incident %s' reads %s as one",
			       s.request.incident,
			       s.taken == 1 ? "it" : phrase_format("all %zu", s.taken).text);
	if (interrupt_pending() && s.taken < s.observations.len)
		return err_set(e, EINTR, "we were told to end after %zu of %zu processes", s.taken,
			       s.observations.len);
	return s.failed == 0 ||
	       err_set(e, s.failure.code, "%zu of %zu processes could not be captured", s.failed,
		       pids->len);
}
