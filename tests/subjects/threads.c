/* Things for threads to do. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

static pthread_barrier_t started;

NOINLINE static void wait_for_ever(const char *value)
{
	(void)value;
	for (;;)
		pause();
}

NOINLINE static void *idle_worker(void *unused)
{
	prctl(PR_SET_NAME, "idle");
	pthread_barrier_wait(&started);
	wait_for_ever(unused);
	return NULL;
}

static void start_idle(const char *value)
{
	pthread_barrier_init(&started, NULL, (unsigned)number(value) + 1);
	for (size_t i = 0; i < number(value); i++)
		start_thread(idle_worker, NULL);
	pthread_barrier_wait(&started);
	usleep(20000);
}

NOINLINE static void *worker(void *delay)
{
	prctl(PR_SET_NAME, "worker");
	usleep(delay ? 100000 : 10000);
	take_steps();
	return NULL;
}

/* The steps that are left are taken by another thread. */
static void hand_over(const char *value)
{
	start_thread(worker, NULL);
	wait_for_ever(value);
}

static void hand_over_and_exit(const char *value)
{
	start_thread(worker, strdup(value));
	pthread_exit(NULL);
}

/* They are taken from within a library. */
NOINLINE static void enter_plugin(const char *path)
{
#ifdef WITHOUT_DLOPEN
	fail(path);
#else
	void *library = dlopen(path, RTLD_NOW);
	require(library != NULL, path);
	void (*plugin_call)(void (*)(void)) =
		(void (*)(void (*)(void)))dlsym(library, "plugin_call");
	plugin_call(take_steps);
	dlclose(library);
#endif
}

/* Likewise, but the library is a copy in a memfd. */
static void enter_memfd_plugin(const char *path)
{
	const int fd = memfd_create("plugin", 0);
	FILE *file = fopen(path, "r");
	char bytes[PAGE];

	require(file != NULL, path);
	for (size_t len = 0; (len = fread(bytes, 1, sizeof bytes, file)) > 0;)
		require(write(fd, bytes, len) > 0, "write");
	fclose(file);
	snprintf(bytes, sizeof bytes, "/proc/self/fd/%d", fd);
	enter_plugin(bytes);
}

NOINLINE static void *spin(void *unused)
{
	prctl(PR_SET_NAME, "spinner");
	for (volatile uint64_t turns = 0;;)
		turns++;
	return unused;
}

static void start_spinning(const char *value)
{
	for (size_t i = 0; i < number(value); i++)
		start_thread(spin, NULL);
}

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

NOINLINE static void *take_both_locks(void *first)
{
	prctl(PR_SET_NAME, "locker");
	pthread_mutex_lock(first);
	usleep(100000);
	pthread_mutex_lock(first == &locks[0] ? &locks[1] : &locks[0]);
	wait_for_ever(NULL);
	return NULL;
}

/* In the same order one thread merely waits for the other; in opposite orders they deadlock. */
static void contend(const char *order)
{
	start_thread(take_both_locks, &locks[0]);
	start_thread(take_both_locks, &locks[strcmp(order, "opposite") == 0]);
	usleep(400000);
}

static void *end_at_once(void *unused)
{
	return unused;
}

static void *churn(void *unused)
{
	for (pthread_t thread = 0; pthread_create(&thread, NULL, end_at_once, NULL) == 0;)
		pthread_join(thread, NULL);
	return unused;
}

static void start_churn(const char *value)
{
	for (size_t i = 0; i < number(value); i++)
		start_thread(churn, NULL);
}

static int stay(void *unused)
{
	(void)unused;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	wait_for_ever(NULL);
	return 0;
}

/* The parent of a vfork cannot be stopped until the child lets go. */
static void *get_stuck(void *unused)
{
	char *stack = map_memory(16 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);

	prctl(PR_SET_NAME, "stuck");
	clone(stay, stack + 16 * PAGE, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
	return unused;
}

static void start_stuck(const char *value)
{
	(void)value;
	start_thread(get_stuck, NULL);
	usleep(100000);
}

const struct step thread_steps[] = {
	{ "wait", wait_for_ever },
	{ "threads", start_idle },
	{ "thread", hand_over },
	{ "leader-exits", hand_over_and_exit },
	{ "plugin", enter_plugin },
	{ "memfd-plugin", enter_memfd_plugin },
	{ "spin", start_spinning },
	{ "locks", contend },
	{ "churn", start_churn },
	{ "stuck", start_stuck },
	{ NULL, NULL },
};
