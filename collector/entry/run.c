#include "collector/entry/run.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "analysis/stack/activity.h"
#include "base/sys/clock.h"
#include "capture/survey/signal.h"
#include "capture/trace/job.h"
#include "collector/entry/timeout.h"
#include "collector/hold/signal.h"
#include "collector/pipeline/finish.h"
#include "collector/pipeline/take_held.h"

struct runner {
	struct request request;	  /* its home is the one below */
	struct home home;	  /* the user's, with a spare folder for what cannot be written */
	struct err store_failure; /* why the store has yet to be replaced; or its code is 0 */
	struct rlimit file_limit; /* as it was before a pipeline raised it */
	struct exit_judge exits;
	struct tee tee;
	pid_t command;
};

static void runner_release(struct runner *r)
{
	tee_release(&r->tee);
	exit_judge_release(&r->exits);
}

static bool is_unwritable(const struct err *e)
{
	return e->code == EROFS || e->code == EACCES || e->code == EPERM || e->code == ENOENT ||
	       e->code == ENOSPC || e->code == EDQUOT;
}

static bool replace_store(struct runner *r, struct err *e)
{
	if (r->store_failure.code == 0)
		return true;
	if (!home_make_spare(&r->home.store, e))
		return false;
	request_notify(&r->request, "using the store %s instead, since %s", r->home.store.text,
		       r->store_failure.text);
	r->store_failure.code = 0;
	return true;
}

/* With no reader named, a bundle needs an identity, and the identity needs a folder. */
static bool decide(struct runner *r, struct pipeline *p, struct err *e)
{
	if (pipeline_decide(p, true, e))
		return true;
	if (!is_unwritable(e) || !home_make_spare(&r->home.config, ERR_IGNORED))
		return false;
	request_notify(&r->request, "keeping the keys in %s instead, since %s", r->home.config.text,
		       e->text);
	return pipeline_decide(p, true, e);
}

/* Python prints the same for an exception that the script has caught, and answered with sys.exit.
 */
static bool was_caught(struct pipeline *p)
{
	const struct evidence *ev = &p->evidence;
	SCOPED(examination) x = { 0 };

	if (ev->exception.language != LANGUAGE_PYTHON)
		return false;
	pipeline_examine(p, &x, 1, UNWIND_TIME_HURRIED);
	return ev->threads.len > 0 && stack_has_function(&ev->threads.items[0].frames, "Py_Exit");
}

static bool is_wanted_failure(const struct runner *r, const struct fatal_signal *s)
{
	return r->exits.rule == ON_EXIT_FAILURE && s->pid == r->command;
}

static bool capture(struct runner *r, const struct request *request, struct signal_hold *dying,
		    bool *has_core, struct err *e)
{
	SCOPED(cgroup) cgroup = { 0 };
	SCOPED(pipeline) p = { 0 };
	SCOPED(hold) hold = { .limit.is_pause = dying->signal.spares_others };
	struct err failure;

	if (!signal_hold_stop(dying, e) || !replace_store(r, e) ||
	    !pipeline_begin(&p, KIND_CRASH, request, e))
		return false;
	pipeline_survey(&p, &dying->process, &cgroup, THREADS_DYING);
	if (!decide(r, &p, e))
		return false;
	p.evidence.capture.method = METHOD_COPY;
	if (dying->signal.exit_status != 0)
		exit_describe(&r->exits, dying->signal.exit_status, &p.evidence);
	else
		p.evidence.signal.fatal =
			fault_of_signal(dying->signal.info.si_signo, &p.evidence.arena);
	exit_attach_output(&r->tee, &dying->process, &p.evidence);
	hold.limit.ns =
		policy_number(&p.policy, hold.limit.is_pause ? SET_MAX_PAUSE : SET_MAX_HOLD);
	if (signal_hold_begin(dying, &hold, &failure) &&
	    hold_open_memory(&hold, &dying->process, &p.image.mappings, &failure))
		take_held(&p, &dying->process, &hold);
	else
		take_unheld(&p, &dying->process, &hold, &failure);
	const bool is_kept = is_wanted_failure(r, &dying->signal) || !was_caught(&p);
	if (is_kept && !pipeline_finish(&p, NULL, e))
		return false;
	*has_core = !is_kept || p.evidence.capture.core == CORE_IS_COMPLETE;
	return true;
}

static bool wants_exit(void *context, const struct fatal_signal *exit)
{
	struct runner *r = context;

	return exit_is_declared(&r->exits, &r->tee, exit->tid, exit->exit_status) ||
	       is_wanted_failure(r, exit);
}

/* Returns whether every crash has a complete core. */
static bool capture_crashes(struct follow *follow, void *context)
{
	struct runner *r = context;
	struct fatal_signal fatal;
	bool has_all_cores = true;

	r->command = follow->command;
	follow->wants_exit = r->exits.rule == ON_EXIT_NEVER ? NULL : wants_exit;
	follow->context = r;
	while (follow_until_fatal(follow, &fatal)) {
		SCOPED(signal_hold) dying = { follow, fatal, .stopped_at = clock_now() };
		const struct path output = request_free_output(&r->request);
		struct request each = r->request;
		struct err failure;
		bool has_core = false;
		each.output = each.output ? output.text : NULL;
		if (!capture(r, &each, &dying, &has_core, &failure))
			request_notify(&each, "the crash of process %d is lost: %s", fatal.tid,
				       failure.text);
		has_all_cores = has_all_cores && has_core;
	}
	return has_all_cores;
}

static void restore_file_limit(void *context)
{
	const struct runner *r = context;

	setrlimit(RLIMIT_NOFILE, &r->file_limit);
}

/* A file or a store that the user has named must work. The default store has a substitute. */
static bool check_destination(struct runner *r, struct err *e)
{
	if (pipeline_check(&r->request, e))
		return true;
	if (r->request.output || r->home.store_is_chosen || !is_unwritable(e) ||
	    !home_make_spare(&r->home.store, ERR_IGNORED))
		return false;
	r->store_failure = *e;
	/* This folder is only a trial, so that a command that never crashes leaves nothing. */
	const bool works = pipeline_check(&r->request, e);
	io_remove_tree(r->home.store.text);
	return works;
}

static void expire(pid_t command, void *context)
{
	struct runner *r = context;
	struct err e;

	tee_flush(&r->tee);
	request_notify(&r->request, "the command has run out of time");
	if (!replace_store(r, &e))
		request_notify(&r->request, "%s", e.text);
	timeout_end_tree(&r->request, command);
}

/* An interactive shell controls its jobs through standard error, which must stay the real terminal.
 */
static bool is_interactive_shell(char *const *argv)
{
	bool is_shell = false;

	for (char *const *word = argv + 1; *word; word++)
		if (**word != '-')
			return false;
	for (const char *shell = getusershell(); shell; shell = getusershell())
		is_shell = is_shell || strcmp(path_name(shell), path_name(argv[0])) == 0;
	endusershell();
	return is_shell && isatty(STDIN_FILENO);
}

bool run_command(const struct request *request, struct run_options options, struct run_outcome *out,
		 struct err *e)
{
	SCOPED(runner) r = { *request, *request->home, .exits.rule = options.on_exit };
	const bool wants_tee =
		options.on_exit != ON_EXIT_NEVER && !is_interactive_shell(options.argv);
	const struct job_task task = {
		options.argv, restore_file_limit, capture_crashes, &r, wants_tee ? &r.tee : NULL,
		expire,	      options.timeout_ns
	};
	struct job_outcome job = { .status = W_EXITCODE(EXIT_CANNOT_RUN, 0) };

	r.request.home = &r.home;
	getrlimit(RLIMIT_NOFILE, &r.file_limit);
	exit_judge_begin(&r.exits);
	const bool has_run = check_destination(&r, e) && job_run(&task, &job, e);
	if (job.tracer_signal != 0)
		request_notify(request, "signal %d killed the tracer, so any later crash is lost",
			       job.tracer_signal);
	*out = (struct run_outcome){ job.status, !job.is_approved, job.has_expired };
	return has_run;
}
