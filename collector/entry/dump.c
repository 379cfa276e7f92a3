#include "collector/entry/dump.h"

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

static void close_locked(struct dump_pipe *p)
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
	struct dump_pipe *p = context;

	pthread_mutex_lock(&p->lock);
	while (p->closed_at == 0 && !deadline_passed(p->deadline)) {
		const struct timespec until = timespec_of(p->deadline);
		pthread_cond_clockwait(&p->changed, &p->lock, CLOCK_MONOTONIC, &until);
	}
	close_locked(p);
	const struct timespec last = timespec_of(deadline_in(GRACE));
	while (!p->is_given_back)
		if (pthread_cond_clockwait(&p->changed, &p->lock, CLOCK_MONOTONIC, &last) ==
		    ETIMEDOUT) {
			audit_to_kernel("a crash is lost: its handler is stuck on a file system");
			raise(SIGKILL);
		}
	pthread_mutex_unlock(&p->lock);
	return NULL;
}

void dump_pipe_begin(struct dump_pipe *p)
{
	*p = (struct dump_pipe){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				 .is_begun = true, .opened_at = clock_now(),
				 .deadline = deadline_in(FIRST_LIMIT) };
	/* Without it, the deadline is still looked at between all steps. */
	p->has_watchdog = pthread_create(&p->watchdog, NULL, watch, p) == 0;
}

uint64_t dump_pipe_limit(struct dump_pipe *p, uint64_t ns)
{
	const uint64_t deadline = add_capped(p->opened_at, ns);

	pthread_mutex_lock(&p->lock);
	p->deadline = deadline;
	pthread_cond_signal(&p->changed);
	pthread_mutex_unlock(&p->lock);
	return deadline;
}

bool dump_pipe_is_open(struct dump_pipe *p)
{
	pthread_mutex_lock(&p->lock);
	const bool is_open = p->closed_at == 0;
	pthread_mutex_unlock(&p->lock);
	return is_open;
}

uint64_t dump_pipe_close(struct dump_pipe *p)
{
	pthread_mutex_lock(&p->lock);
	close_locked(p);
	p->is_given_back = true;
	pthread_cond_signal(&p->changed);
	pthread_mutex_unlock(&p->lock);
	if (TAKE(p->has_watchdog))
		pthread_join(p->watchdog, NULL);
	return p->closed_at - p->opened_at;
}

void dump_pipe_release(struct dump_pipe *p)
{
	if (TAKE(p->is_begun))
		dump_pipe_close(p);
}
