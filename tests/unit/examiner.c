#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/examiner/objects.h"
#include "analysis/examiner/stacks.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "tests/unit/unit.h"

/* A made-up process, with one frame on each page of its stack, linked by frame pointers. */
enum { DEPTH = 20, CODE = 0x400000, STACK = 0x10000, FRAME_POINTER_SLOT = 4 };

struct fake_process {
	uint8_t memory[STACK + DEPTH * PAGE_BYTES];
	struct span bytes;
	struct registers registers;
	struct examined_process process;
	struct examiner examiner;
	struct stack stack;
};

static int make_process(void **state)
{
	struct fake_process *p = calloc(1, sizeof *p);

	*state = p;
	p->bytes = SPAN_OF_ARRAY(p->memory);
	p->process.arch = arch_native();
	for (uint64_t n = 0; n + 1 < DEPTH; n++) {
		uint8_t *frame = p->memory + STACK + n * PAGE_BYTES;
		store_le(frame, STACK + (n + 1) * PAGE_BYTES, 8);
		store_le(frame + 8, CODE + 16 * (n + 1), 8);
	}
	p->registers.slots[arch_native()->pc_slot] = CODE;
	p->registers.slots[arch_native()->sp_slot] = STACK;
	p->registers.slots[FRAME_POINTER_SLOT] = STACK;
	return !VEC_PUSH(&p->process.code, ERR_IGNORED, (struct address_range){ CODE, CODE + MIB });
}

static int release_process(void **state)
{
	struct fake_process *p = *state;

	examiner_release(&p->examiner);
	examined_process_release(&p->process);
	stack_release(&p->stack);
	free(p);
	return 0;
}

static struct budget budget_of(struct fake_process *p, uint64_t pages)
{
	return (struct budget){ deadline_in(MINUTE), reader_of_span(&p->bytes), pages };
}

static bool unwind(struct fake_process *p, enum stack_source source, struct budget *budget,
		   struct err *e)
{
	const struct stack_start start = { p->process.arch, &p->registers, source,
					   span_slice(p->bytes, STACK, PAGE_BYTES) };

	return examiner_load_process(&p->examiner, &p->process, budget, e) &&
	       examiner_unwind(&p->examiner, &start, budget, &p->stack, e);
}

static void the_examiner_asks_for_the_pages_that_a_stack_needs(void **state)
{
	struct fake_process *p = *state;
	struct budget budget = budget_of(p, 1000);
	struct err e;

	assert_works(unwind(p, STACK_OF_THREAD, &budget, &e));
	assert_int_equal(p->stack.frames.len, DEPTH);
	assert_int_equal(p->stack.frames.items[DEPTH - 1].pc, CODE + 16 * (DEPTH - 1));
	/* The first page came with the question. */
	assert_int_equal(1000 - budget.pages_left, DEPTH - 1);
	assert_false(budget.ran_out_of_pages);
}

static void the_examiner_gets_no_page_beyond_its_budget(void **state)
{
	struct fake_process *p = *state;
	struct budget budget = budget_of(p, 3);
	struct err e;

	assert_works(unwind(p, STACK_OF_THREAD, &budget, &e));
	assert_int_equal(p->stack.frames.len, 1 + 1 + 3);
	assert_true(p->stack.is_cut && budget.ran_out_of_pages);
}

static void a_sample_is_not_continued_in_later_memory(void **state)
{
	struct fake_process *p = *state;
	struct budget budget = budget_of(p, 1000);
	struct err e;

	assert_works(unwind(p, STACK_OF_SAMPLE, &budget, &e));
	assert_int_equal(p->stack.frames.len, 2);
	assert_int_equal(budget.pages_left, 1000);
}

static void the_examiner_runs_in_the_sandbox(void **state)
{
	struct fake_process *p = *state;
	struct budget budget = budget_of(p, 1000);
	SCOPED(buf) file = { 0 };
	struct err e;

	assert_works(unwind(p, STACK_OF_THREAD, &budget, &e) &&
		     io_read_file(AT_FDCWD,
				  path_format("/proc/%d/status", p->examiner.child.pid).text, MIB,
				  &file, &e));
	const struct span status = buf_span(&file);
	assert_true(span_is(span_field(status, "Seccomp:"), "2"));
	assert_true(span_is(span_field(status, "NoNewPrivs:"), "1"));
	assert_true(span_only(span_field(status, "CapPrm:"), "0"));
	assert_false(span_starts(span_field(status, "Uid:"), "0"));
}

static void an_examiner_that_dies_or_hangs_costs_one_answer(void **state)
{
	struct fake_process *p = *state;
	static const int signals[] = { SIGKILL, SIGSTOP };
	struct budget budget = budget_of(p, 1000);
	struct err e;

	ARRAY_EACH(number, signals) {
		struct budget brief = { deadline_in(50 * MILLISECOND) };
		siginfo_t info;
		assert_works(unwind(p, STACK_OF_THREAD, &budget, &e));
		assert_int_equal(kill(p->examiner.child.pid, *number), 0);
		assert_int_equal(waitid(P_PID, (id_t)p->examiner.child.pid, &info,
					WEXITED | WSTOPPED | WNOWAIT),
				 0);
		assert_false(unwind(p, STACK_OF_THREAD, &brief, &e));
		assert_int_equal(e.code, *number == SIGKILL ? EPIPE : ERR_NO_ANSWER);
	}
	assert_works(unwind(p, STACK_OF_THREAD, &budget, &e));
	assert_int_equal(p->stack.frames.len, DEPTH);
}

/* Stands in for an examiner that has been taken over: it sends one message, for ever. */
static void repeat_message(int socket, void *message)
{
	while (message_send(socket, *(const struct span *)message, 0, ERR_IGNORED))
		continue;
}

static void an_examiner_that_is_taken_over_cannot_hold_or_fool_us(void **state)
{
	struct fake_process *p = *state;
	static const uint8_t need_page[9] = { MESSAGE_NEED_PAGE },
			     short_stack[] = { MESSAGE_ANSWER, 0 }, no_kind[] = { 200 };
	const struct stack_start start = { p->process.arch, &p->registers };
	struct {
		struct span message;
		uint64_t time;
		int code;
	} cases[] = { { SPAN_OF_ARRAY(need_page), 50 * MILLISECOND, ERR_NO_ANSWER },
		      { SPAN_OF_ARRAY(short_stack), MINUTE, EBADMSG },
		      { SPAN_OF_ARRAY(no_kind), MINUTE, EBADMSG } };
	struct err e;

	ARRAY_EACH(each, cases) {
		struct budget budget = { deadline_in(each->time), reader_of_span(&p->bytes),
					 UNLIMITED };
		assert_works(child_start(&p->examiner.child,
					 &(struct child_task){ repeat_message, &each->message },
					 &e));
		assert_false(examiner_unwind(&p->examiner, &start, &budget, &p->stack, &e));
		assert_int_equal(e.code, each->code);
		assert_int_equal(p->examiner.child.pid, 0);
	}
}

static void the_examiner_finds_a_symbol_where_the_loader_has_put_it(void **state)
{
	struct fake_process *p = *state;
	const void *function = dlsym(RTLD_DEFAULT, "json_object_size");
	SCOPED_FD int fd = 0;
	struct file_id id;
	Dl_info library;
	uint64_t offset = 0;
	struct err e;

	assert_true(dladdr(function, &library));
	assert_works(io_open(AT_FDCWD, library.dli_fname, O_RDONLY, &fd, &e) &&
		     io_identify(fd, "", &id, &e));
	const struct examined_file file = { fd, id.size };
	assert_works(examiner_find_symbol(&p->examiner, file, "json_object_size", &offset, &e));
	assert_int_equal(offset, (uintptr_t)function - (uintptr_t)library.dli_fbase);
	assert_false(examiner_find_symbol(&p->examiner, file, "json_object_siz", &offset, &e));
	assert_int_equal(e.code, ENOENT);
}

#define WITH_PROCESS(test) cmocka_unit_test_setup_teardown(test, make_process, release_process)

int test_examiner(void)
{
	const struct CMUnitTest examiner[] = {
		WITH_PROCESS(the_examiner_asks_for_the_pages_that_a_stack_needs),
		WITH_PROCESS(the_examiner_gets_no_page_beyond_its_budget),
		WITH_PROCESS(a_sample_is_not_continued_in_later_memory),
		WITH_PROCESS(the_examiner_runs_in_the_sandbox),
		WITH_PROCESS(an_examiner_that_dies_or_hangs_costs_one_answer),
		WITH_PROCESS(an_examiner_that_is_taken_over_cannot_hold_or_fool_us),
		WITH_PROCESS(the_examiner_finds_a_symbol_where_the_loader_has_put_it),
	};

	return cmocka_run_group_tests(examiner, NULL, NULL);
}
