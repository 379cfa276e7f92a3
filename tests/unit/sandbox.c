#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/confined.h"
#include "analysis/stack/unwind.h"
#include "base/data/units.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/secret.h"
#include "tests/unit/unit.h"

struct attempts {
	bool file, status, socket, process, signal, old_fd, key;
};

struct bait {
	int fd;
	const uint8_t *key;
	pid_t parent;
};

static void try_everything(int channel, void *context)
{
	const struct bait *bait = context;
	struct stat st;
	uint8_t byte = 0;
	const struct attempts worked = {
		.file = open("/dev/null", O_RDONLY) >= 0,
		.status = stat("/", &st) == 0,
		.socket = socket(AF_UNIX, SOCK_STREAM, 0) >= 0,
		.signal = kill(bait->parent, 0) == 0,
		.old_fd = pread(bait->fd, &byte, 1, 0) == 1,
		.key = bait->key[0] != 0,
		.process = fork() >= 0,
	};

	ignore_result(message_send(channel, SPAN(&worked, sizeof worked), 0, ERR_IGNORED));
	ignore_result(read(channel, &byte, 1) == 1);
}

static void the_sandboxed_child_has_no_file_socket_key_or_privilege(void **state)
{
	(void)state;
	SCOPED_FD int fd = open("/dev/zero", O_RDONLY);
	SCOPED(child) child = { 0 };
	SCOPED(buf) answer = { 0 };
	SCOPED(buf) status = { 0 };
	uint8_t *key = secret_new(16);
	struct bait bait = { fd, key, getpid() };
	struct err e;

	key[0] = 1;
	assert_works(confined_start(&child,
				    &(struct child_task){ .run = try_everything, .context = &bait },
				    &e) &&
		     message_receive(child.socket, KIB, deadline_in(MINUTE), &answer, NULL, &e) &&
		     io_read_file(AT_FDCWD, path_format("/proc/%d/status", child.pid).text, MIB,
				  &status, &e));
	secret_free(key);
	assert_int_equal(answer.len, sizeof(struct attempts));
	assert_true(span_is_zero(buf_span(&answer)));
	assert_true(span_is(span_field(buf_span(&status), "NoNewPrivs:"), "1"));
	assert_true(span_only(span_field(buf_span(&status), "CapPrm:"), "0"));
	assert_false(span_starts(span_field(buf_span(&status), "Uid:"), "0"));
}

static bool die(const void *context, uint64_t address)
{
	(void)context, (void)address;
	_exit(1);
}

static bool hang(const void *context, uint64_t address)
{
	(void)context;
	for (volatile uint64_t turns = address;;)
		turns++;
	return false;
}

static void an_unwinder_that_dies_or_hangs_costs_only_the_frames(void **state)
{
	(void)state;
	bool (*const faults[])(const void *, uint64_t) = { die, hang };
	struct core_thread threads[2] = { { .tid = 1 }, { .tid = 2 } };
	struct span nothing = { 0 };
	struct err e;

	threads[1].registers.slots[arch_native()->pc_slot] = 0x1234;
	ARRAY_EACH(fault, faults) {
		const struct unwind_input input = { arch_native(), threads, 2,
						    .memory = reader_of_span(&nothing),
						    .is_code = *fault };
		SCOPED(stacks) stacks = { 0 };
		assert_false(unwind_threads(&input,
					    deadline_in(*fault == die ? MINUTE : 100 * MILLISECOND),
					    &stacks, &e));
		assert_int_equal(e.code, *fault == die ? EPIPE : ERR_NO_ANSWER);
		assert_int_equal(stacks.len, 2);
		assert_int_equal(stacks.items[1].frames.items[0].pc, 0x1234);
	}
}

int test_sandbox(void)
{
	const struct CMUnitTest sandbox[] = {
		cmocka_unit_test(the_sandboxed_child_has_no_file_socket_key_or_privilege),
		cmocka_unit_test(an_unwinder_that_dies_or_hangs_costs_only_the_frames),
	};

	return cmocka_run_group_tests(sandbox, NULL, NULL);
}
