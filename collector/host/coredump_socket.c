#include "collector/host/coredump_socket.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys/clock.h"
#include "capture/process.h"

/* All of these are newer than the headers that we can count on. */
enum { PEER_PIDFD = 77 };
enum { INFO_IDS = 1 << 1, INFO_EXIT = 1 << 3, INFO_COREDUMP = 1 << 4 };
enum { HAS_DUMPED = 1 << 0, DUMPS_AS_USER = 1 << 2 };
enum { TASK_DUMPS_CORE = 0x200 };

struct pidfd_details {
	uint64_t mask, cgroup;
	uint32_t pid, tgid, parent;
	uint32_t uid, gid, other_ids[6];
	int32_t exit_code;
	uint32_t coredump_mask, spare;
};

#define GET_DETAILS _IOWR(0xff, 11, struct pidfd_details)
#define FIRST_BYTE_TIME (10 * SECOND)

bool coredump_socket_check_kernel(struct err *e)
{
	SCOPED(buf) modes = { 0 };

	return (io_read_file(AT_FDCWD, "/proc/sys/kernel/core_modes", KIB, &modes, ERR_IGNORED) &&
		span_has(buf_span(&modes), "socket")) ||
	       err_set(e, ENOTSUP,
		       "this kernel has no coredump socket, which came with Linux 6.16; 'inquest "
		       "install' needs none");
}

static struct sockaddr_un address_at(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };

	span_copy(span_of(path), address.sun_path, sizeof address.sun_path);
	return address;
}

enum listener_state coredump_socket_state(void)
{
	const struct sockaddr_un address = address_at(COREDUMP_SOCKET);
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 || errno == EAGAIN)
		return LISTENER_THERE;
	return errno == ENOENT	       ? LISTENER_ABSENT
	       : errno == ECONNREFUSED ? LISTENER_DEAD
				       : LISTENER_UNKNOWN;
}

bool coredump_socket_bind(int *out, struct err *e)
{
	const struct sockaddr_un draft =
		address_at(path_format(COREDUMP_SOCKET ".%d", getpid()).text);
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (!io_make_folders(path_folder(COREDUMP_SOCKET).text, 0755, e))
		return false;
	unlink(draft.sun_path);
	/* Nobody can connect before it listens, and by then it is root's alone. */
	if (bind(fd, (const struct sockaddr *)&draft, sizeof draft) != 0 ||
	    chmod(draft.sun_path, 0600) != 0 || listen(fd, INT_MAX) != 0 ||
	    rename(draft.sun_path, COREDUMP_SOCKET) != 0) {
		err_format_errno(e, "cannot listen at " COREDUMP_SOCKET);
		unlink(draft.sun_path);
		return false;
	}
	*out = TAKE(fd);
	return true;
}

int coredump_socket_inherited(void)
{
	enum { FIRST_PASSED = 3 };

	return span_is(span_of(getenv("LISTEN_PID")), phrase_format("%d", getpid()).text) &&
			       span_is(span_of(getenv("LISTEN_FDS")), "1")
		       ? FIRST_PASSED
		       : 0;
}

/* The pidfd is of the main thread, which may have ended long ago. */
static pid_t find_dumping_thread(pid_t pid)
{
	SCOPED(ids) tids = { 0 };

	ignore_result(ids_list(AT_FDCWD, path_format("/proc/%d/task", pid).text, THREADS_MAX, &tids,
			       ERR_IGNORED));
	VEC_EACH(tid, &tids) {
		SCOPED(buf) stat = { 0 };
		if (io_read_file(AT_FDCWD, path_format("/proc/%d/task/%d/stat", pid, *tid).text,
				 4 * KIB, &stat, ERR_IGNORED) &&
		    stat_number(buf_span(&stat), STAT_FLAGS) & TASK_DUMPS_CORE)
			return *tid;
	}
	return pid;
}

static bool brings_bytes(int connection)
{
	uint8_t byte = 0;

	return deadline_poll(connection, POLLIN, deadline_in(FIRST_BYTE_TIME)) &&
	       recv(connection, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
}

bool coredump_socket_identify(int connection, struct crash_args *out)
{
	struct pidfd_details details = { INFO_IDS | INFO_EXIT | INFO_COREDUMP };
	struct ucred peer = { 0 };
	SCOPED_FD int pidfd = 0;

	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
	if (getsockopt(connection, SOL_SOCKET, PEER_PIDFD, &pidfd, &(socklen_t){ sizeof pidfd }) !=
		    0 ||
	    ioctl(pidfd, GET_DETAILS, &details) != 0)
		details = (struct pidfd_details){ 0 };
	const bool is_dump = details.mask & INFO_COREDUMP && details.coredump_mask & HAS_DUMPED;
	/* Without the kernel's word, a core is still kept, but its process is never verified. */
	if (!is_dump && !brings_bytes(connection))
		return false;
	*out = (struct crash_args){ .pid = peer.pid,
				    .tid = find_dumping_thread(peer.pid),
				    .has_ids = is_dump && details.mask & INFO_IDS,
				    .uid = details.uid,
				    .gid = details.gid,
				    .is_for_root_only =
					    !is_dump || !(details.coredump_mask & DUMPS_AS_USER),
				    .pidfd = TAKE(pidfd) };
	return true;
}
