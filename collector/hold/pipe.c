#include "collector/hold/pipe.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "collector/audit.h"

/* Until the config has been read. */
#define FIRST_LIMIT (2 * MINUTE)
#define GRACE (10 * MINUTE)

static void close_locked(struct pipe_hold *p)
{
	if (p->closed_at > 0)
		return;
	/* Standard output is /dev/null in a handler, and 0 must not be free for the next open. */
	SCOPED_FD int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	dup2(nothing > 0 ? nothing : STDOUT_FILENO, STDIN_FILENO);
	p->closed_at = clock_now();
}

static void *watch(void *context)
{
	struct pipe_hold *p = context;

	pthread_mutex_lock(&p->lock);
	while (p->closed_at == 0 && !deadline_passed(p->deadline)) {
		const struct timespec until = timespec_of(p->deadline);
		pthread_cond_clockwait(&p->changed, &p->lock, CLOCK_MONOTONIC, &until);
	}
	close_locked(p);
	const struct timespec last = timespec_of(add_capped(MAX(clock_now(), p->deadline), GRACE));
	while (!p->is_finished)
		if (pthread_cond_clockwait(&p->changed, &p->lock, CLOCK_MONOTONIC, &last) ==
		    ETIMEDOUT) {
			audit_to_kernel("a crash is lost: its handler is stuck on a file system");
			raise(SIGKILL);
		}
	pthread_mutex_unlock(&p->lock);
	return NULL;
}

void pipe_hold_start(struct pipe_hold *p)
{
	*p = (struct pipe_hold){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER,
				 .is_started = true,
				 .opened_at = clock_now(),
				 .deadline = deadline_in(FIRST_LIMIT) };
	/* Without the thread, the deadline is still looked at between all steps. */
	p->has_watchdog = pthread_create(&p->watchdog, NULL, watch, p) == 0;
}

uint64_t pipe_hold_limit(struct pipe_hold *p, uint64_t ns)
{
	const uint64_t deadline = add_capped(p->opened_at, ns);

	pthread_mutex_lock(&p->lock);
	p->deadline = deadline;
	pthread_cond_signal(&p->changed);
	pthread_mutex_unlock(&p->lock);
	return deadline;
}

bool process_is_dumping(const struct process *p)
{
	SCOPED(buf) status = { 0 };

	return p->dir > 0 && io_read_file(p->dir, "status", STATUS_MAX, &status, ERR_IGNORED) &&
	       status_first(buf_span(&status), "CoreDumping:") == 1;
}

static bool is_held(void *context)
{
	struct pipe_hold *p = context;

	pthread_mutex_lock(&p->lock);
	const bool is_open = p->closed_at == 0;
	pthread_mutex_unlock(&p->lock);
	return is_open && process_is_dumping(p->process);
}

void pipe_hold_close(struct pipe_hold *p)
{
	pthread_mutex_lock(&p->lock);
	close_locked(p);
	pthread_mutex_unlock(&p->lock);
}

uint64_t pipe_hold_end(struct pipe_hold *p)
{
	pthread_mutex_lock(&p->lock);
	close_locked(p);
	p->is_finished = true;
	pthread_cond_signal(&p->changed);
	pthread_mutex_unlock(&p->lock);
	if (TAKE(p->has_watchdog))
		pthread_join(p->watchdog, NULL);
	return p->closed_at - p->opened_at;
}

static uint64_t let_go(void *context, struct err *warning)
{
	(void)warning;
	return pipe_hold_end(context);
}

void pipe_hold_release(struct pipe_hold *p)
{
	if (TAKE(p->is_started))
		pipe_hold_end(p);
}

void pipe_hold_begin(struct pipe_hold *p, const struct process *process, struct hold *hold)
{
	p->process = process;
	hold_begin(hold,
		   (struct hold_method){ is_held, let_go, p, pipe_hold_limit(p, hold->limit.ns) });
}
