/* Threads that check their own state, or measure a pause. The step "serve" reports for them. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

enum { BEAT_REGISTERS, BEAT_PIPE, BEAT_SLEEP, BEAT_SIGNALS, BEAT_TICKS, BEAT_KINDS };
enum { LEDGER_PAGES = 16384 };

static atomic_ulong beats[BEAT_KINDS];
static atomic_bool is_running[BEAT_KINDS];
static atomic_ulong longest_gap_us, signals_received, children_heard;

/* The tests read these in gdb. The first word of each page of the ledger is a counter. */
volatile uint64_t *ledger;
const size_t ledger_pages = LEDGER_PAGES;

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void beat(size_t kind)
{
	is_running[kind] = true;
	beats[kind]++;
}

/* With `maps` set, each tick also maps, touches and unmaps a page. */
static void *tick(void *maps)
{
	for (uint64_t last = now_us();; beat(BEAT_TICKS)) {
		usleep(200);
		if (maps)
			munmap(map_memory(PAGE, PROT_WRITE, MAP_PRIVATE | MAP_POPULATE, -1), PAGE);
		const uint64_t now = now_us();
		if (now - last > longest_gap_us)
			longest_gap_us = (unsigned long)(now - last);
		last = now;
	}
	return NULL;
}

/* Adds one to each page in turn. At any instant, no page is ahead of the one before it. */
static void *keep_ledger(void *unused)
{
	for (;;)
		for (size_t page = 0; page < LEDGER_PAGES; page++)
			ledger[page * PAGE / sizeof *ledger]++;
	return unused;
}

#ifdef __x86_64__
/* Holds a value in scratch registers, vector registers and the red zone, and sees that it stays. */
#define HOLD_CODE(load_vector, read_vector)                                                       \
	"mov %[v], %%r8; mov %[v], %%r9; mov %[v], %%r10; mov %[v], %%r11; mov %[v], %%rsi; mov " \
	"%[v], %%rdi; mov %[v], %%rdx\n"                                                          \
	"sub $256, %%rsp; mov %[v], -8(%%rsp); mov %[v], -128(%%rsp); movq %[v], "                \
	"%%xmm7;" load_vector "\n"                                                                \
	"1: loop 1b\n" read_vector "; movq %%xmm7, %%rcx; xor %[v], %%rcx\n"                      \
	".irp place, %%r8, %%r9, %%r10, %%r11, %%rsi, %%rdi, %%rdx, -8(%%rsp), -128(%%rsp)\n"     \
	"mov \\place, %%rax; xor %[v], %%rax; or %%rax, %%rcx\n"                                  \
	".endr\n"                                                                                 \
	"add $256, %%rsp"
/* The code moves rsp, so a frame pointer is forced, for unwinders to go by. */
#define HOLD_OPERANDS                                         \
	"+c"(turns)                                           \
	    : [v] "b"(value), "X"(__builtin_frame_address(0)) \
	    : "rax", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm7", "memory", "cc"

static bool hold_registers(uint64_t value, uint64_t turns)
{
	if (__builtin_cpu_supports("avx2"))
		__asm__ volatile(
			HOLD_CODE("vpbroadcastq %%xmm7, %%ymm7", "vextracti128 $1, %%ymm7, %%xmm7")
			: HOLD_OPERANDS);
	else
		__asm__ volatile(HOLD_CODE("", "nop") : HOLD_OPERANDS);
	return turns == 0;
}
#elif defined(__aarch64__)
static bool hold_registers(uint64_t value, uint64_t turns)
{
	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17; mov x\\n, %[v]; .endr\n"
			 "dup v7.2d, %[v]\n"
			 "1: subs %[t], %[t], 1; b.ne 1b\n"
			 "mov %[t], v7.d[1]; eor %[t], %[t], %[v]\n"
			 ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17\n"
			 "eor x\\n, x\\n, %[v]; orr %[t], %[t], x\\n\n"
			 ".endr"
			 : [t] "+&r"(turns)
			 : [v] "r"(value)
			 : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x16", "x17",
			   "v7", "cc");
	return turns == 0;
}
#else
static bool hold_registers(uint64_t value, uint64_t turns)
{
	return value + turns == 0;
}
#endif

static void *hold_for_ever(void *unused)
{
	require(hold_registers(UINT64_C(0x1234567890abcdef), UINT64_MAX), "registers");
	return unused;
}

static void check_signal_state(const void *altstack)
{
	sigset_t mask;
	stack_t now;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigaltstack(NULL, &now);
	require(sigismember(&mask, SIGURG) && !sigismember(&mask, SIGTERM) && now.ss_sp == altstack,
		"the signal mask or stack has changed");
}

static void *set_signal_state(void)
{
	const stack_t stack = { .ss_sp = malloc(16 * PAGE), .ss_size = 16 * PAGE };
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGURG);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	sigaltstack(&stack, NULL);
	return stack.ss_sp;
}

static void *check_registers(void *unused)
{
	const void *altstack = set_signal_state();

	for (uint64_t value = 1;; value = value * UINT64_C(6364136223846793005) + 1) {
		require(hold_registers(value, 200000), "a register has changed");
		check_signal_state(altstack);
		beat(BEAT_REGISTERS);
	}
	return unused;
}

static int pipe_ends[2];

static void *check_reads(void *unused)
{
	const void *altstack = set_signal_state();

	for (uint64_t expected = 0, got = 0;; expected++) {
		require(read(pipe_ends[0], &got, sizeof got) == sizeof got && got == expected,
			"a read went wrong");
		check_signal_state(altstack);
		beat(BEAT_PIPE);
	}
	return unused;
}

static void *check_sleeps(void *unused)
{
	for (uint64_t count = 0;; count++) {
		const uint64_t start = now_us();
		require(usleep(2000) == 0 && now_us() - start >= 2000, "a sleep was cut short");
		require(write(pipe_ends[1], &count, sizeof count) == sizeof count,
			"a write went wrong");
		beat(BEAT_SLEEP);
	}
	return unused;
}

static pid_t own_pid;

static void count_signal(int signal_number)
{
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): the subject ends there anyway
	require(getpid() == own_pid, "a handler ran in a clone");
	*(signal_number == SIGCHLD ? &children_heard : &signals_received) += 1;
}

static void *check_signals(void *unused)
{
	for (unsigned long sent = 1;; sent++) {
		for (int i = 0; i < 20; i++, sent++) {
			raise(SIGRTMIN);
			require(signals_received == sent, "a signal was lost or doubled");
		}
		sent--;
		beat(BEAT_SIGNALS);
		usleep(200);
	}
	return unused;
}

static void *raise_for_ever(void *unused)
{
	for (unsigned long sent = 1;; sent++)
		require(raise(SIGRTMIN) == 0 && signals_received == sent,
			"a signal was lost or doubled");
	return unused;
}

/* A thread that does nothing else is often about to take a signal when a tracer stops it. */
static void start_raising(const char *value)
{
	(void)value;
	own_pid = getpid();
	signal(SIGRTMIN, count_signal);
	start_thread(raise_for_ever, NULL);
}

static void *(*const checkers[])(void *) = { check_registers, check_reads, check_sleeps,
					     check_signals };

/* `value` says which checker starts first. --fork injects its calls into the first that suits. */
static void start_checks(const char *value)
{
	const struct sigaction counting = { .sa_handler = count_signal, .sa_flags = SA_RESTART };
	const size_t count = sizeof checkers / sizeof *checkers;

	own_pid = getpid();
	require(pipe(pipe_ends) == 0, "pipe");
	sigaction(SIGRTMIN, &counting, NULL);
	sigaction(SIGCHLD, &counting, NULL);
	for (size_t i = 0; i < count; i++)
		start_thread(checkers[(i + number(value)) % count], NULL);
}

/* For each line of input: waits until every checker has gone on, then prints what they found. */
static void *answer(void *unused)
{
	for (char line[64]; fgets(line, sizeof line, stdin);) {
		for (size_t kind = 0; kind < BEAT_KINDS; kind++)
			for (const unsigned long before = beats[kind];
			     is_running[kind] && beats[kind] < before + 2;)
				usleep(200);
		printf("gap_us=%lu sigchld=%lu\n", atomic_exchange(&longest_gap_us, 0),
		       (unsigned long)children_heard);
	}
	exit(0);
	return unused;
}

static void serve(const char *value)
{
	if (!*value)
		answer(NULL);
	start_thread(answer, NULL);
	pthread_exit(NULL);
}

static void start_ticking(const char *value)
{
	start_thread(tick, *value ? &longest_gap_us : NULL);
}

static void start_ledger(const char *value)
{
	ledger = map_memory(LEDGER_PAGES * PAGE, PROT_READ | PROT_WRITE,
			    MAP_POPULATE | (*value ? MAP_SHARED : MAP_PRIVATE), -1);
	start_thread(keep_ledger, NULL);
	while (ledger[0] < 2)
		usleep(1000);
}

static void start_holding(const char *value)
{
	struct timespec used = { 0 };
	clockid_t clock = 0;

	(void)value;
	require(pthread_getcpuclockid(start_thread(hold_for_ever, NULL), &clock) == 0, "a clock");
	/* A thread that has run for this long has loaded its registers. */
	while (clock_gettime(clock, &used) == 0 && used.tv_sec == 0 && used.tv_nsec < 20000000)
		usleep(1000);
}

const struct step check_steps[] = {
	{ "checks", start_checks },
	{ "tick", start_ticking },
	{ "ledger", start_ledger },
	{ "hold-registers", start_holding },
	{ "serve", serve },
	{ "signals", start_raising },
	{ NULL, NULL },
};
