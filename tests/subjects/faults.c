/* Steps that crash. Each fault is deliberate, hence the NOLINT comments. */
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

struct order {
	long id, total;
};

static struct order *volatile no_order;
static void (*volatile no_function)(void);
static volatile int zero;

static inline __attribute__((always_inline)) void add_to_total(struct order *order)
{
	order->total += 1; /* the line of the null dereference */
}

NOINLINE static void follow_null(const char *value)
{
	(void)value;
	add_to_total(no_order);
	zero = 0;
}

NOINLINE static void call_null(const char *value)
{
	(void)value;
	no_function();
	zero = 0;
}

NOINLINE static void give_up(const char *value)
{
	(void)value;
	abort();
}

NOINLINE static void fail_assertion(const char *value)
{
	(void)value;
	assert(zero == 42);
}

NOINLINE static void free_twice(const char *value)
{
	char *volatile block = malloc(number(value) + 24);

	free(block);
	free(block);
	zero = 0;
}

NOINLINE static void divide(const char *value)
{
	zero = (int)(number(value) + 7) / zero;
}

// NOLINTNEXTLINE(misc-no-recursion)
NOINLINE static void recurse(const char *value)
{
	volatile char frame[64] = { 0 };

	if (frame[0] == zero)
		recurse(value);
	frame[1] = 1;
}

/* Returns to an address that is made of the file's text. */
NOINLINE static void smash(const char *path)
{
	static char text[256];

	read_text(path, text, sizeof text);
	volatile char *frame = __builtin_frame_address(0);
	for (size_t i = 0; i < 8 * strlen(text); i++)
		frame[i] = text[i % strlen(text)];
}

/* Copies the file's text up the stack, until it runs off the top. */
NOINLINE static void overrun(const char *path)
{
	static char text[256];

	read_text(path, text, sizeof text);
	volatile char *at = __builtin_frame_address(0);
	for (const char *from = text;; from = from[1] ? from + 1 : text)
		*at++ = *from;
}

/* Clears its own return address, and faults. */
NOINLINE static void wipe_return(const char *value)
{
	((void *volatile *)__builtin_frame_address(0))[1] = NULL;
	follow_null(value);
	zero = 0;
}

/* Follows a pointer that is made of the file's text. */
NOINLINE static void follow_text(const char *path)
{
	char text[64] = { 0 };
	volatile char *pointer = NULL;

	read_text(path, text, 6);
	memcpy((void *)&pointer, text, sizeof pointer);
	*pointer = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

NOINLINE static void write_read_only(const char *value)
{
	(void)value;
	*(volatile char *)map_memory(PAGE, PROT_READ, MAP_PRIVATE, -1) = 1;
}

static void raise_again(int signal_number)
{
	signal(signal_number, SIG_DFL);
	raise(signal_number);
	zero = 0;
}

static void handle_by_raising(const char *value)
{
	static char stack[64 * 1024];
	const struct sigaction action = { .sa_handler = raise_again,
					  .sa_flags = SA_NODEFER | SA_ONSTACK };

	if (strcmp(value, "altstack") == 0)
		require(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL) ==
				0,
			"sigaltstack");
	sigaction(SIGSEGV, &action, NULL);
}

static sigjmp_buf recovery;

static void recover(int signal_number)
{
	siglongjmp(recovery, signal_number);
}

static void fault_and_recover(const char *value)
{
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_handler = recover, .sa_flags = (int)SA_RESETHAND },
		  NULL);
	if (sigsetjmp(recovery, 1) == 0)
		follow_null(value);
	puts("recovered");
}

const struct step fault_steps[] = {
	{ "null", follow_null },
	{ "null-call", call_null },
	{ "abort", give_up },
	{ "assert", fail_assertion },
	{ "double-free", free_twice },
	{ "divide", divide },
	{ "recurse", recurse },
	{ "smash", smash },
	{ "overrun", overrun },
	{ "wipe-return", wipe_return },
	{ "wild", follow_text },
	{ "read-only", write_read_only },
	{ "reraise", handle_by_raising },
	{ "recover", fault_and_recover },
	{ NULL, NULL },
};
