#include "base/sys/parallel.h"

#include <pthread.h>
#include <sched.h>

struct crew {
	struct tasks tasks;
	parallel_work *work;
	void *context;
	struct err first;
};

unsigned parallel_width(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
		return PARALLEL_MAX; /* more processors than the set can hold */
	return (unsigned)MIN(CPU_COUNT(&allowed), PARALLEL_MAX);
}

bool tasks_take(struct tasks *t, uint64_t *number)
{
	return !atomic_load(&t->failed) && (*number = atomic_fetch_add(&t->next, 1)) < t->count;
}

static void *crew_member(void *context)
{
	struct crew *crew = context;
	struct err e = { 0 };
	if (!crew->work(&crew->tasks, crew->context, &e) &&
	    !atomic_exchange(&crew->tasks.failed, true))
		crew->first = e;
	return NULL;
}

bool parallel_run(uint64_t count, parallel_work *work, void *context, struct err *e)
{
	struct crew crew = { .tasks.count = count, .work = work, .context = context };
	const uint64_t width = MIN(count, parallel_width());
	pthread_t threads[PARALLEL_MAX];
	size_t started = 0;

	while (started + 1 < width &&
	       pthread_create(&threads[started], NULL, crew_member, &crew) == 0)
		started++;
	crew_member(&crew);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	if (!atomic_load(&crew.tasks.failed))
		return true;
	*e = crew.first;
	return false;
}
