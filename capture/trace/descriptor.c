#include "capture/trace/descriptor.h"

#include <linux/major.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <termios.h>

#include "base/sys/linux.h"
#include "capture/trace/thread.h"

enum { MINOR_ZERO = 5, MINOR_FULL = 7, MINOR_RANDOM = 8, MINOR_URANDOM = 9, MINOR_PTMX = 2 };
enum { MAJOR_ACM = 166, MAJOR_USB_SERIAL = 188, MAJOR_LOW_DENSITY_SERIAL = 204, MAJOR_HVC = 229 };
/* The kernel reads a terminal in pieces of this size, and waits only for the first. */
enum { TERMINAL_PIECE = 64 };

static enum descriptor_kind kind_of_device(uint32_t major, uint32_t minor)
{
	switch (major) {
	case MEM_MAJOR:
		return minor == MINOR_ZERO || (minor >= MINOR_FULL && minor <= MINOR_URANDOM)
			       ? DESCRIPTOR_ENDLESS
			       : DESCRIPTOR_OTHER;
	case TTY_MAJOR:
	case TTYAUX_MAJOR:
	case UNIX98_PTY_SLAVE_MAJOR:
	case MAJOR_ACM:
	case MAJOR_USB_SERIAL:
	case MAJOR_LOW_DENSITY_SERIAL:
	case MAJOR_HVC:
		return DESCRIPTOR_TERMINAL;
	default:
		return DESCRIPTOR_OTHER;
	}
}

static enum descriptor_kind kind_of(const struct statx *st)
{
	switch (st->stx_mode & S_IFMT) {
	case S_IFREG:
		return DESCRIPTOR_FILE;
	case S_IFIFO:
		return DESCRIPTOR_PIPE;
	case S_IFSOCK:
		return DESCRIPTOR_SOCKET;
	case S_IFCHR:
		return kind_of_device(st->stx_rdev_major, st->stx_rdev_minor);
	default:
		return DESCRIPTOR_OTHER;
	}
}

/* The kernel moves a socket into the net_cls and net_prio cgroups of whoever takes a copy of it. */
static bool shares_network_cgroups(pid_t tid)
{
	SCOPED(buf) theirs = { 0 };
	SCOPED(buf) ours = { 0 };

	if (!thread_read(tid, "cgroup", &theirs) || !thread_read(getpid(), "cgroup", &ours))
		return false;
	for (struct span a = buf_span(&theirs), b = buf_span(&ours); a.len > 0;) {
		const struct span line = span_cut(&a, '\n');
		if (!span_equal(line, span_cut(&b, '\n')) &&
		    (span_has(line, "net_cls") || span_has(line, "net_prio")))
			return false;
	}
	return true;
}

/* Returns our own copy of the descriptor, or 0. Linux before 5.6, and some containers, give none.
 */
static int take_copy(pid_t tid, const struct descriptor *d)
{
	SCOPED(buf) status = { 0 };
	struct stat st;

	if (!thread_read(tid, "status", &status))
		return 0;
	SCOPED_FD int process =
		(int)syscall(SYS_pidfd_open, (pid_t)status_first(buf_span(&status), "Tgid:"), 0);
	SCOPED_FD int copy = (int)syscall(SYS_pidfd_getfd, process, d->fd, 0);
	return fstat(copy, &st) == 0 && st.st_ino == d->inode ? TAKE(copy) : 0;
}

static bool read_option(int socket, int name, void *value, socklen_t size)
{
	return getsockopt(socket, SOL_SOCKET, name, value, &size) == 0;
}

/* Without a copy of the socket, only its protocol's name is to be had. */
static void describe_by_name(const char *link, struct descriptor *d)
{
	char name[32] = "";

	d->has_unknown_timeout = true;
	if (getxattr(link, "system.sockprotoname", name, sizeof name - 1) <= 0)
		return;
	d->is_unix_stream = span_is(span_of(name), "UNIX-STREAM");
	d->can_await_rest = d->is_unix_stream || span_starts(span_of(name), "TCP");
}

static void describe_socket(pid_t tid, const char *link, enum direction direction,
			    struct descriptor *d)
{
	SCOPED_FD int copy = shares_network_cgroups(tid) ? take_copy(tid, d) : 0;
	int type = 0, family = 0, low_water = 0;

	if (copy == 0 || !read_option(copy, SO_TYPE, &type, sizeof type) ||
	    !read_option(copy, SO_DOMAIN, &family, sizeof family) ||
	    !read_option(copy, SO_RCVLOWAT, &low_water, sizeof low_water) ||
	    !read_option(copy, direction == SENDING ? SO_SNDTIMEO : SO_RCVTIMEO, &d->timeout,
			 sizeof d->timeout)) {
		describe_by_name(link, d);
		return;
	}
	d->is_unix_stream = type == SOCK_STREAM && family == AF_UNIX;
	/* TCP wakes a reader only for a whole low-water mark of new bytes, which may never come. */
	d->can_await_rest = type == SOCK_STREAM && (low_water == 1 || family == AF_UNIX);
	d->read_min = (uint64_t)low_water;
}

static void describe_terminal(pid_t tid, struct descriptor *d)
{
	SCOPED_FD int copy = take_copy(tid, d);
	struct termios mode;

	if (copy == 0 || tcgetattr(copy, &mode) != 0)
		return;
	/* With VTIME a read ends at a pause in the input, but only after its own first byte. */
	d->can_await_rest = !(mode.c_lflag & ICANON) && mode.c_cc[VTIME] == 0;
	d->read_min = MIN(mode.c_cc[VMIN], TERMINAL_PIECE);
}

bool descriptor_read(pid_t tid, int fd, enum direction direction, struct descriptor *out)
{
	const struct path link = path_format("/proc/%d/fd/%d", tid, fd);
	SCOPED(buf) info = { 0 };
	struct statx st;
	uint64_t flags = 0;

	if (statx(AT_FDCWD, link.text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &st) != 0 ||
	    !thread_read(tid, path_format("fdinfo/%d", fd).text, &info) ||
	    !span_to_u64(span_field(buf_span(&info), "flags:"), 8, &flags))
		return false;
	*out = (struct descriptor){ fd, kind_of(&st), st.stx_ino, .blocks = !(flags & O_NONBLOCK) };
	/* The master of a pseudoterminal reports the mode of its slave, and is not bound by it. */
	const bool is_master = st.stx_rdev_major == TTYAUX_MAJOR && st.stx_rdev_minor == MINOR_PTMX;
	if (out->blocks && out->kind == DESCRIPTOR_SOCKET)
		describe_socket(tid, link.text, direction, out);
	if (out->blocks && out->kind == DESCRIPTOR_TERMINAL && direction == RECEIVING && !is_master)
		describe_terminal(tid, out);
	return true;
}
