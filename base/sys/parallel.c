#include "base/sys/parallel.h"

#include <sched.h>
#include <signal.h>

struct pool {
	struct tasks tasks;
	parallel_work *work;
	void *context;
	struct err first_failure;
};

unsigned parallel_width(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
		return PARALLEL_MAX; /* more processors than the set can hold */
	return (unsigned)MIN(CPU_COUNT(&allowed), PARALLEL_MAX);
}

unsigned parallel_width_but_one(void)
{
	return MAX(parallel_width() - 1, 1);
}

bool tasks_take(struct tasks *t, uint64_t *number)
{
	return !atomic_load(&t->failed) && (*number = atomic_fetch_add(&t->next, 1)) < t->count;
}

static void *run_worker(void *context)
{
	struct pool *pool = context;
	struct err e = { 0 };
	if (!pool->work(&pool->tasks, pool->context, &e) &&
	    !atomic_exchange(&pool->tasks.failed, true))
		pool->first_failure = e;
	return NULL;
}

bool parallel_run_on(unsigned width, uint64_t count, parallel_work *work, void *context,
		     struct err *e)
{
	struct pool pool = { .tasks.count = count, .work = work, .context = context };
	const uint64_t workers = MIN(count, MIN(width, parallel_width()));
	pthread_t threads[PARALLEL_MAX];
	size_t started = 0;

	while (started + 1 < workers &&
	       pthread_create(&threads[started], NULL, run_worker, &pool) == 0)
		started++;
	run_worker(&pool);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	if (!atomic_load(&pool.tasks.failed))
		return true;
	*e = pool.first_failure;
	return false;
}

bool parallel_run(uint64_t count, parallel_work *work, void *context, struct err *e)
{
	return parallel_run_on(PARALLEL_MAX, count, work, context, e);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct err *e)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	const int code = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	return code == 0 || err_errno(e, "cannot start a thread");
}
