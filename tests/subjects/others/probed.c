/*
 * Usage: probed MODE READY GO
 * Creates the file READY, waits for the file GO, calls the function that has the mode's name 100
 * times, and removes GO. Each call takes 1 ms or more. Build it with -O2, for the tail calls.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("")

enum { CALLS = 100, PAUSE_US = 1000, STACK_BYTES = 1 << 16, PAGE = 4096 };

/* They are external, so that the compiler keeps them as they are written. */
void switching(int self);
void escaping(int i);
void recursing(int left);
void tail_calling(void);
void pointed_at(useconds_t us);

static ucontext_t scheduler, coroutines[2];
static jmp_buf escape;

/* The two coroutines are always both inside a call, and leave in the order in which they came. */
PROBED void switching(int self)
{
	swapcontext(&coroutines[self], &scheduler);
	NO_TAIL_CALL();
}

static void run_coroutine(int self)
{
	for (int i = 0; i < CALLS / 2; i++)
		switching(self);
}

static void call_switching(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack = (stack_t){ malloc(STACK_BYTES), 0, STACK_BYTES };
		coroutines[i].uc_link = &scheduler;
		makecontext(&coroutines[i], (void (*)(void))run_coroutine, 1, i);
	}
	for (int i = 0; i < CALLS + 2; i++) {
		swapcontext(&scheduler, &coroutines[i % 2]);
		usleep(PAUSE_US / 2);
	}
}

/* Every other call does not return. */
PROBED void escaping(int i)
{
	usleep(PAUSE_US);
	if (i % 2)
		longjmp(escape, 1);
}

static void call_escaping(void)
{
	for (volatile int i = 0; i < CALLS; i++)
		if (setjmp(escape) == 0)
			escaping(i);
}

PROBED void recursing(int left) // NOLINT(misc-no-recursion)
{
	usleep(PAUSE_US);
	if (left > 1)
		recursing(left - 1);
	NO_TAIL_CALL();
}

static void call_recursing(void)
{
	recursing(CALLS);
}

PROBED void tail_calling(void)
{
	usleep(PAUSE_US);
}

static void call_tail_calling(void)
{
	for (int i = 0; i < CALLS; i++)
		tail_calling();
}

/* No instruction names it, so its caller cannot be known beforehand. */
PROBED void pointed_at(useconds_t us)
{
	usleep(us);
}

static void call_pointed_at(void)
{
	void (*volatile function)(useconds_t) = pointed_at;

	for (int i = 0; i < CALLS; i++)
		function(10 * PAUSE_US);
}

/* The bytes after the jump are data, which looks like return instructions. */
unsigned holding_data(void);
__asm__(".globl holding_data; .type holding_data, @function; holding_data:"
	"jmp 2f; 1: .long 0xc3c3c3c3; 2: mov 1b(%rip), %eax; ret;"
	".size holding_data, . - holding_data");

/* The kernel takes its first instruction for a jump. It is never called. */
__asm__(".globl misread; .type misread, @function; misread: vzeroupper; ret;"
	".size misread, . - misread");
/* The kernel takes its first instruction for a nop. */
__asm__(".globl exchanging; .type exchanging, @function; exchanging: xchg %rax, %r8; ret;"
	".size exchanging, . - exchanging");

/* Its first instruction is replaced in memory, as by a live patch. */
unsigned patched(void);
__asm__(".skip 32; .globl patched; .type patched, @function; patched: mov $1, %eax; ret;"
	".size patched, . - patched");

static void apply_patch(void)
{
	uint8_t *code = (uint8_t *)patched;

	if (mprotect(code - (uintptr_t)code % PAGE, 2 * (size_t)PAGE,
		     PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		abort();
	code[1] = 2;
	mprotect(code - (uintptr_t)code % PAGE, 2 * (size_t)PAGE, PROT_READ | PROT_EXEC);
}

static void call_holding_data(void)
{
	for (int i = 0; i < CALLS; i++)
		if (holding_data() != 0xc3c3c3c3 || patched() != 2)
			abort();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "switching", call_switching },	 { "escaping", call_escaping },
		      { "recursing", call_recursing },	 { "tail_calling", call_tail_calling },
		      { "pointed_at", call_pointed_at }, { "holding_data", call_holding_data } };

	apply_patch();
	if (argc != 4 || close(creat(argv[2], 0600)) != 0)
		return 2;
	while (access(argv[3], F_OK) != 0)
		usleep(10 * PAUSE_US);
	for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	unlink(argv[3]);
	pause();
}
