/* Work to profile, trace and probe. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

enum mark { MARK_BEGIN = 1, MARK_END, MARK_SEND, MARK_RECEIVE };

static void mark(long operation, enum mark kind)
{
	lseek(-7777, operation, (int)kind);
}

#ifdef __aarch64__
#define TURN(count)                                               \
	__asm__ volatile("mov x9, %0; 1: subs x9, x9, 1; b.ne 1b" \
			 :                                        \
			 : "r"((long)(count))                     \
			 : "x9", "cc")
#else
#define TURN(count) \
	__asm__ volatile("mov %0, %%ecx; 1: dec %%ecx; jnz 1b" : : "i"(count) : "ecx", "cc")
#endif

/* Both loops have the same code and alignment, so their times are as 7 to 3. */
__attribute__((noinline, aligned(64))) static void seventy(void)
{
	TURN(7 * 65537);
}

__attribute__((noinline, aligned(64))) static void thirty(void)
{
	TURN(3 * 65537);
}

/* If a file is named, its text is kept on this thread's stack. */
NOINLINE static void *split_time(void *path)
{
	char text[256];

	if (*(const char *)path)
		read_text(path, text, sizeof text);
	for (;;) {
		seventy();
		thirty();
	}
	return NULL;
}

static void start_split(const char *value)
{
	start_thread(split_time, strdup(value));
}

static double now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Marked requests, which each need `ms` milliseconds of CPU. */
static void *serve_requests(void *ms)
{
	for (long id = 1;; id++) {
		mark(id, MARK_BEGIN);
		for (const double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + (double)number(ms);
		     now_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
			TURN(10000);
		mark(id, MARK_END);
		usleep(50000);
	}
	return NULL;
}

static void start_requests(const char *value)
{
	start_thread(serve_requests, strdup(value));
}

NOINLINE static void probed_function(void)
{
	usleep(100);
	__asm__ volatile("");
}

static void call_probed(const char *value)
{
	for (size_t i = 0; i < number(value); i++)
		probed_function();
}

/* For ever: a failing open, and a lock that takes 150 ms to get if somebody holds it. */
static void *make_calls(void *path)
{
	for (const int fd = open(path, O_RDONLY); open("/no/such/file", O_RDONLY) < 0;
	     usleep(20000)) {
		flock(fd, LOCK_EX);
		flock(fd, LOCK_UN);
	}
	return NULL;
}

static void start_calls(const char *path)
{
	start_thread(make_calls, strdup(path));
}

static void hog_lock(const char *path)
{
	for (const int fd = open(path, O_RDONLY); flock(fd, LOCK_EX) == 0; usleep(30000)) {
		usleep(200000);
		flock(fd, LOCK_UN);
	}
}

/* The client's and the server's sides of an exchange, over standard input and output. */
static void ask(const char *value)
{
	for (long id = 1, answer = 0; id <= (long)number(value); id++) {
		mark(id, MARK_BEGIN);
		mark(id, MARK_SEND);
		require(write(STDOUT_FILENO, &id, sizeof id) > 0 &&
				read(STDIN_FILENO, &answer, sizeof answer) > 0,
			"a request");
		mark(id, MARK_RECEIVE);
		mark(id, MARK_END);
	}
}

static void reply(const char *value)
{
	(void)value;
	for (long id = 0; read(STDIN_FILENO, &id, sizeof id) > 0;) {
		mark(id, MARK_RECEIVE);
		mark(id, MARK_SEND);
		require(write(STDOUT_FILENO, &id, sizeof id) > 0, "a reply");
	}
}

/* For each line of input, does a fixed amount of work, and prints how many milliseconds it took. */
static void time_work(const char *kind)
{
	for (char line[64]; fgets(line, sizeof line, stdin);) {
		const double start = now_ms(CLOCK_MONOTONIC);
		for (int i = 0; i < (kind[0] == 'c' ? 5000 : 200000); i++) {
			if (kind[0] == 'c')
				seventy();
			else
				getppid();
		}
		printf("%.3f\n", now_ms(CLOCK_MONOTONIC) - start);
	}
}

static void *call_for_ever(void *unused)
{
	while (getppid() >= 0)
		continue;
	return unused;
}

static void start_flood(const char *value)
{
	(void)value;
	start_thread(call_for_ever, NULL);
}

const struct step work_steps[] = {
	{ "split", start_split }, { "requests", start_requests }, { "probed", call_probed },
	{ "calls", start_calls }, { "hog-lock", hog_lock },	  { "ask", ask },
	{ "reply", reply },	  { "time-work", time_work },	  { "flood", start_flood },
	{ NULL, NULL },
};
