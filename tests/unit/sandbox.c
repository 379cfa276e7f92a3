#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/child.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/privilege.h"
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

	if (!sandbox_enter(ERR_IGNORED))
		return;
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
	assert_works(child_start(&child,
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

int test_sandbox(void)
{
	const struct CMUnitTest sandbox[] = {
		cmocka_unit_test(the_sandboxed_child_has_no_file_socket_key_or_privilege),

	};

	return cmocka_run_group_tests(sandbox, NULL, NULL);
}
