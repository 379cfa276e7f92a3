#include "collector/entry/run.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/survey/signal.h"
#include "capture/trace/follow.h"
#include "capture/trace/registers.h"
#include "capture/trace/stop.h"
#include "collector/entry/stopped.h"
#include "collector/pipeline/take.h"

#define STUCK_AFTER (1 * SECOND)
enum { EXIT_BY_SIGNAL = 128 };

struct dying {
	struct follow *follow;
	struct fatal_signal signal;
	const struct process *process;
	uint64_t stopped_at;
	bool is_delivered;
};

static bool is_there(void *context)
{
	const struct dying *d = context;

	return process_is_unchanged(d->process);
}

static uint64_t deliver(void *context)
{
	struct dying *d = context;
	const uint64_t held = clock_now() - d->stopped_at;

	if (!d->is_delivered)
		follow_deliver(d->follow, &d->signal);
	d->is_delivered = true;
	return held;
}

static bool capture(const struct request *request, struct dying *d, struct err *e)
{
	SCOPED(job) j = { 0 };
	SCOPED(stop) stop = { .borrowed = d->signal.tid };
	SCOPED(buf) records = { 0 };
	struct err failure;

	if (!process_open(&j.process, d->signal.tid, e) ||
	    !stop_all(&stop, &j.process, deadline_in(STUCK_AFTER), e) ||
	    !job_begin(&j, "crash", request, e))
		return false;
	registers_read_all(&stop, d->signal.tid, &records);
	job_survey(&j, THREADS_DYING);
	if (!job_decide(&j, true, e))
		return false;
	d->process = &j.process;
	json_put_text(j.capture, "method", "copy");
	job_hold(&j,
		 (struct hold){ is_there, deliver, d,
				add_capped(d->stopped_at, policy_number(&j.policy, SET_MAX_HOLD)),
				SET_MAX_HOLD });
	if (buf_check(&records, &failure) && job_open_memory(&j, &j.process, &failure) &&
	    stopped_take_registers(&j, buf_span(&records),
				   SPAN(&d->signal.info, sizeof d->signal.info), &failure)) {
		job_take_stacks(&j, live_memory_reader(&j.image.memory));
		stopped_take_rest(&j, NULL);
	} else {
		signal_describe_number(json_child(j.evidence.json, "signal"),
				       d->signal.info.si_signo);
		unstopped_take(&j, &failure);
	}
	return job_finish(&j, e);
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

/* Better to hear of it now than when the command has crashed. */
static bool check_destination(const struct request *request, struct err *e)
{
	SCOPED(job) j = { 0 };

	return job_begin(&j, "crash", request, e);
}

bool run_command(const struct request *request, char *const *argv, int *status, size_t *lost,
		 struct err *e)
{
	struct follow follow = { .status = W_EXITCODE(EXIT_CANNOT_RUN, 0) };
	struct rlimit files = { 0 };
	struct fatal_signal fatal;

	getrlimit(RLIMIT_NOFILE, &files);
	const bool started = check_destination(request, e) &&
			     follow_start(&follow, argv, restore_file_limit, &files, e);
	io_ignore_write_signals();
	while (started && follow_until_fatal(&follow, &fatal)) {
		struct dying d = { &follow, fatal, .stopped_at = clock_now() };
		const struct path output = free_name(request->output);
		struct request each = *request;
		struct err failure;
		each.output = request->output ? output.text : NULL;
		if (!capture(&each, &d, &failure)) {
			++*lost;
			request->notify(request->context,
					path_format("the crash of process %d is lost: %s",
						    fatal.tid, failure.text)
						.text);
		}
		deliver(&d);
	}
	*status = WIFSIGNALED(follow.status) ? EXIT_BY_SIGNAL + WTERMSIG(follow.status)
					     : WEXITSTATUS(follow.status);
	return started;
}
