/* Steps that start threads. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

/* A new thread stores its id here, once it has nothing left to sleep for but its final wait. */
static atomic_int new_tid;

static void report_tid(void)
{
	new_tid = (int)syscall(SYS_gettid);
}

static int await_tid(void)
{
	while (new_tid == 0)
		usleep(100);
	return atomic_exchange(&new_tid, 0);
}

/* A guest's container has no /proc of its own. There a sleep does, on the guest's steady clock. */
static void await_state(int tid, char state)
{
	char path[64], stat[1024];

	snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
	if (access(path, R_OK) != 0) {
		usleep(20000);
		return;
	}
	for (read_text(path, stat, sizeof stat); strrchr(stat, ')')[2] != state;
	     read_text(path, stat, sizeof stat))
		usleep(100);
}

NOINLINE static void wait_for_ever(const char *value)
{
	(void)value;
	for (;;)
		pause();
}

NOINLINE static void *idle_worker(void *unused)
{
	prctl(PR_SET_NAME, "idle");
	report_tid();
	wait_for_ever(unused);
	return NULL;
}

static void start_idle(const char *value)
{
	for (size_t i = 0; i < number(value); i++) {
		start_thread(idle_worker, NULL);
		await_state(await_tid(), 'S');
	}
}

NOINLINE static void *worker(void *first_thread_exits)
{
	prctl(PR_SET_NAME, "worker");
	await_state(await_tid(), first_thread_exits ? 'Z' : 'S');
	take_steps();
	return NULL;
}

/* Has a new thread take the remaining steps. */
static void hand_over(const char *value)
{
	start_thread(worker, NULL);
	report_tid();
	wait_for_ever(value);
}

static void hand_over_and_exit(const char *value)
{
	start_thread(worker, strdup(value));
	report_tid();
	pthread_exit(NULL);
}

/* Takes the remaining steps from within a library. */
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

/* Takes the remaining steps from within a copy of the library in a memfd. */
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
	report_tid();
	for (volatile uint64_t turns = 0;;)
		turns++;
	return unused;
}

static void start_spinning(const char *value)
{
	for (size_t i = 0; i < number(value); i++) {
		start_thread(spin, NULL);
		await_tid();
	}
}

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

static atomic_int locks_held;

NOINLINE static void *take_both_locks(void *first)
{
	prctl(PR_SET_NAME, "locker");
	report_tid();
	pthread_mutex_lock(first);
	/* This wait spins, so that the thread sleeps only for a lock or for ever. */
	for (locks_held++; locks_held < 2;)
		sched_yield();
	pthread_mutex_lock(first == &locks[0] ? &locks[1] : &locks[0]);
	wait_for_ever(NULL);
	return NULL;
}

/* In the same order one thread merely waits for the other; in opposite orders they deadlock. */
static void contend(const char *order)
{
	const bool is_opposite = strcmp(order, "opposite") == 0;

	locks_held = is_opposite ? 0 : 1;
	start_thread(take_both_locks, &locks[0]);
	const int first = await_tid();
	start_thread(take_both_locks, &locks[is_opposite]);
	await_state(await_tid(), 'S');
	await_state(first, 'S');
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

static int stay(void *parent_tid)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	new_tid = *(int *)parent_tid;
	wait_for_ever(NULL);
	return 0;
}

/* The parent of a vfork cannot be stopped until the child exits or execs. */
static void *get_stuck(void *unused)
{
	char *stack = map_memory(16 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
	int tid = (int)syscall(SYS_gettid);

	prctl(PR_SET_NAME, "stuck");
	clone(stay, stack + 16 * PAGE, CLONE_VM | CLONE_VFORK | SIGCHLD, &tid);
	return unused;
}

static void start_stuck(const char *value)
{
	(void)value;
	start_thread(get_stuck, NULL);
	await_state(await_tid(), 'D');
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
