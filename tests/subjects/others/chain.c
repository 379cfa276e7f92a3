/*
 * Usage: chain null|abort|handler
 * Parks some threads in the C library, and dies at the end of a chain of calls, one of them
 * inlined. It builds with any compiler, linker and C library.
 */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

static int *volatile nowhere;
static volatile int sink;
static const char *how;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static volatile long parked_tid;

static KEPT void *await_condition(void *unused)
{
	pthread_mutex_lock(&mutex);
	parked_tid = syscall(SYS_gettid);
	while (sink >= 0)
		pthread_cond_wait(&never, &mutex);
	return unused;
}

/* A function that has an array of variable length keeps a frame pointer. */
static KEPT void *await_input(void *unused)
{
	char *room = __builtin_alloca((size_t)sink + 64);
	int ends[2];

	parked_tid = syscall(SYS_gettid);
	if (pipe(ends) == 0)
		sink = (int)read(ends[0], room, 1);
	return unused;
}

static int is_parked(void)
{
	char text[512] = "";

	snprintf(text, sizeof text, "/proc/self/task/%ld/stat", parked_tid);
	const int fd = open(text, O_RDONLY);
	const int is_asleep =
		fd >= 0 && read(fd, text, sizeof text - 1) > 0 && strstr(text, ") S ");
	close(fd);
	return is_asleep;
}

static void park(void *(*run)(void *))
{
	pthread_t thread;

	parked_tid = 0;
	pthread_create(&thread, NULL, run, NULL);
	while (!is_parked())
		usleep(1000);
}

static KEPT void on_fault(int number)
{
	sink = number;
	abort();
}

static inline __attribute__((always_inline)) void poke(int value)
{
	assert(strcmp(how, "abort") != 0);
	*nowhere = value;
}

static KEPT void inner(int value)
{
	poke(value);
	sink++;
}

static KEPT int compare(const void *a, const void *b)
{
	inner(*(const int *)a + *(const int *)b);
	return sink;
}

static KEPT void middle(int value)
{
	int values[] = { value, 2 };

	qsort(values, 2, sizeof *values, compare);
	sink++;
}

int main(int argc, char **argv)
{
	how = argv[argc - 1];
	if (strcmp(how, "handler") == 0)
		signal(SIGSEGV, on_fault); // NOLINT(bugprone-signal-handler,cert-sig30-c)
	park(await_condition);
	park(await_input);
	middle(argc);
	return sink;
}
