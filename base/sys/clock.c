#include "base/sys/clock.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

static const int interrupts[] = { SIGTERM, SIGINT, SIGHUP };

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_cpu_ns(void)
{
	struct rusage children = { 0 };
	struct timeval sum;
	getrusage(RUSAGE_CHILDREN, &children);
	timeradd(&children.ru_utime, &children.ru_stime, &sum);
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + (uint64_t)sum.tv_sec * SECOND +
	       (uint64_t)sum.tv_usec * 1000;
}

struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) };
}

void clock_sleep(uint64_t ns)
{
	const struct timespec length = timespec_of(ns);
	nanosleep(&length, NULL);
}

bool deadline_poll(int fd, short events, uint64_t deadline)
{
	for (;;) {
		struct pollfd wanted = { .fd = fd, .events = events };
		const struct timespec left = timespec_of(subtract_capped(deadline, clock_now()));
		const int ready = ppoll(&wanted, 1, &left, NULL);
		if (ready >= 0 || errno != EINTR)
			return ready > 0;
	}
}

void interrupt_defer(void)
{
	sigset_t set;
	sigemptyset(&set);
	ARRAY_EACH(number, interrupts) {
		/* An ignored signal, as under nohup, would stay pending if it were blocked. */
		struct sigaction action;
		if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&set, *number);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
}

bool interrupt_pending(void)
{
	sigset_t pending;
	sigpending(&pending);
	ARRAY_EACH(number, interrupts)
		if (sigismember(&pending, *number))
			return true;
	return false;
}

bool deadline_check(uint64_t deadline, struct err *e)
{
	if (deadline_passed(deadline))
		return err_set(e, ERR_DEADLINE, "time ran out");
	return !interrupt_pending() || err_set(e, ERR_INTERRUPTED, "we were told to end");
}
