/*
 * Usage: waits MODE
 * Threads that an observer may misjudge. It creates the file "ready" once it has started them.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, STACK_BYTES = 1 << 18, GUARD_INSTALL = 102, NO_GUARD_REGIONS = 77 };

static pthread_t threads[2];
static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static atomic_int started, tids[2];

static size_t begin(const void *self)
{
	const size_t n = (size_t)((const atomic_int *)self - tids);

	tids[n] = (int)syscall(SYS_gettid);
	while (started < 2)
		sched_yield();
	return n;
}

static void await_change(int *word)
{
	for (;;)
		syscall(SYS_futex, word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, *word, NULL,
			NULL, -1);
}

/* glibc refuses two threads that join each other, so the second waits for a mutex of the first. */
static void *join(void *self)
{
	static atomic_int is_held;

	if (begin(self) == 0) {
		pthread_mutex_lock(&mutexes[0]);
		is_held = 1;
		pthread_join(threads[1], NULL);
	}
	while (!is_held)
		sched_yield();
	pthread_mutex_lock(&mutexes[0]);
	return NULL;
}

/* As glibc 2.43 joins: on a state in the other's control block. Nothing else uses this word. */
static void *join_by_state(void *self)
{
	int *state = (int *)threads[!begin(self)] + 64; // NOLINT(performance-no-int-to-ptr)

	*state = 2;
	await_change(state);
	return NULL;
}

/* A counter that happens to equal the other's id is no join. */
static void *await_counter(void *self)
{
	static uint64_t counters[2];
	const size_t n = begin(self);

	while (tids[!n] == 0)
		sched_yield();
	counters[n] = (uint64_t)tids[!n];
	await_change((int *)&counters[n]);
	return NULL;
}

/* Both have one stack, and each waits for the other. */
static void *lock_both(void *self)
{
	static atomic_int held;
	const size_t n = begin(self);

	pthread_mutex_lock(&mutexes[n]);
	for (held++; held < 2;)
		sched_yield();
	pthread_mutex_lock(&mutexes[!n]);
	return NULL;
}

/* Both sleep in generated code that has no frame, so their stacks are a bare pc. */
static void *sleep_in_generated_code(void *code)
{
	((void (*)(void))code)();
	return NULL;
}

static void start_in_generated_code(void)
{
	/* xor %ebp, %ebp; 1: mov $SYS_pause, %eax; syscall; jmp 1b */
	static const uint8_t code[] = {
		0x31, 0xed, 0xb8, SYS_pause, 0, 0, 0, 0x0f, 0x05, 0xeb, 0xf7
	};
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof code);
	for (size_t n = 0; n < 2; n++)
		pthread_create(&threads[n], NULL, sleep_in_generated_code, page);
}

static void *recurse(void *depth) // NOLINT(misc-no-recursion)
{
	volatile char room[200] = { 1 };

	return room[0] ? (char *)recurse(depth) + room[1] : depth;
}

/* As glibc 2.42 makes a stack: its guard is a region of the same mapping. */
static void overflow_into_guard_region(void)
{
	char *stack =
		mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;

	if (madvise(stack, PAGE, GUARD_INSTALL) != 0)
		exit(NO_GUARD_REGIONS);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack + PAGE, STACK_BYTES - PAGE);
	pthread_create(&threads[0], &attributes, recurse, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*run)(void *);
	} pairs[] = { { "join", join },
		      { "join-by-state", join_by_state },
		      { "counter", await_counter },
		      { "locks", lock_both } };
	const char *mode = argv[argc - 1];

	for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
		for (size_t n = 0; n < 2 && strcmp(mode, pairs[i].name) == 0; n++, started++)
			pthread_create(&threads[n], NULL, pairs[i].run, &tids[n]);
	if (strcmp(mode, "generated") == 0)
		start_in_generated_code();
	if (strcmp(mode, "guard") == 0)
		overflow_into_guard_region();
	close(creat("ready", 0600));
	pause();
}
