#include "collector/entry/run.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/survey/signal.h"
#include "collector/hold/signal.h"
#include "collector/pipeline/finish.h"
#include "collector/pipeline/take_held.h"

enum { EXIT_BY_SIGNAL = 128 };

static bool capture(const struct request *request, struct signal_hold *dying, struct err *e)
{
	SCOPED(cgroup) cgroup = { 0 };
	SCOPED(pipeline) p = { 0 };
	SCOPED(hold) hold = { 0 };
	struct err failure;

	if (!signal_hold_stop(dying, e) || !pipeline_begin(&p, KIND_CRASH, request, e))
		return false;
	pipeline_survey(&p, &dying->process, &cgroup, THREADS_DYING);
	if (!pipeline_decide(&p, true, e))
		return false;
	p.evidence.capture.method = METHOD_COPY;
	p.evidence.signal.fatal = fault_of_signal(dying->signal.info.si_signo, &p.evidence.arena);
	hold.limit.ns = policy_number(&p.policy, SET_MAX_HOLD);
	if (signal_hold_begin(dying, &hold, &failure) &&
	    hold_open_memory(&hold, &dying->process, &p.image.mappings, &failure))
		take_held(&p, &dying->process, &hold);
	else
		take_unheld(&p, &dying->process, &hold, &failure);
	return pipeline_finish(&p, NULL, e);
}

/* Later crashes go to FILE.2, FILE.3 and so on. */
static struct path free_name(const char *output)
{
	struct path name = path_format("%s", output ? output : "");
	struct stat st;

	for (unsigned n = 2; stat(name.text, &st) == 0 && S_ISREG(st.st_mode) && st.st_size > 0;
	     n++)
		name = path_format("%s.%u", output, n);
	return name;
}

static void restore_file_limit(const void *limit)
{
	setrlimit(RLIMIT_NOFILE, limit);
}

bool run_command(const struct request *request, char *const *argv, int *status, size_t *lost,
		 struct err *e)
{
	struct follow follow = { .status = W_EXITCODE(EXIT_CANNOT_RUN, 0) };
	struct rlimit files = { 0 };
	struct fatal_signal fatal;

	getrlimit(RLIMIT_NOFILE, &files);
	const bool started = pipeline_check(request, e) &&
			     follow_start(&follow, argv, restore_file_limit, &files, e);
	io_ignore_write_signals();
	while (started && follow_until_fatal(&follow, &fatal)) {
		SCOPED(signal_hold) dying = { &follow, fatal, .stopped_at = clock_now() };
		const struct path output = free_name(request->output);
		struct request each = *request;
		struct err failure;
		each.output = request->output ? output.text : NULL;
		if (!capture(&each, &dying, &failure)) {
			++*lost;
			request_notify(request, "the crash of process %d is lost: %s", fatal.tid,
				       failure.text);
		}
	}
	*status = WIFSIGNALED(follow.status) ? EXIT_BY_SIGNAL + WTERMSIG(follow.status)
					     : WEXITSTATUS(follow.status);
	return started;
}
