#include "base/sys/io.h"

#include <dirent.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "base/data/reader.h"
#include "base/sys/clock.h"
#include "base/sys/linux.h"

void fd_release(int *fd)
{
	const int saved = errno;
	if (*fd > 0)
		close(*fd);
	*fd = 0;
	errno = saved;
}

bool io_reserve_standard(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return false;
	return true;
}

void io_close_others(const int *kept, size_t count, int one)
{
	int highest = one;

	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, kept[i]);
	for (int fd = 0; fd <= highest; fd++) {
		bool is_kept = fd == one;
		for (size_t i = 0; i < count; i++)
			is_kept = is_kept || kept[i] == fd;
		if (!is_kept)
			close(fd);
	}
	if (syscall(SYS_close_range, highest + 1, UINT32_MAX, 0) == 0)
		return;
	/* Before Linux 5.9. */
	for (long fd = sysconf(_SC_OPEN_MAX); --fd > highest;)
		close((int)fd);
}

void io_ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void io_raise_file_limit(uint64_t wanted)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ wanted, MAX(wanted, limit.rlim_max) }) != 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct path path_format(const char *format, ...)
{
	struct path p;
	va_list args;
	va_start(args, format);
	const int len = vsnprintf(p.text, sizeof p.text, format, args);
	va_end(args);
	if (len < 0 || (size_t)len >= sizeof p.text)
		p.text[0] = '\0';
	return p;
}

struct path path_folder(const char *path)
{
	struct span folder = span_of(path);
	span_cut_last(&folder, '/');
	if (folder.len == 0)
		folder = span_of(path[0] == '/' ? "/" : ".");
	return path_format("%.*s", SPAN_ARG(folder));
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

struct path path_absolute(const char *path)
{
	struct path here = { "" };

	return path[0] == '/' || !getcwd(here.text, sizeof here.text)
		       ? path_format("%s", path)
		       : path_format("%s/%s", here.text, path);
}

bool path_is_confined(struct span path)
{
	if (path.len == 0 || span_ends(path, "/") || span_string(path).len != path.len)
		return false;
	while (path.len > 0) {
		const struct span step = span_cut(&path, '/');
		if (step.len == 0 || step.len > NAME_MAX || span_is(step, ".") ||
		    span_is(step, ".."))
			return false;
	}
	return true;
}

bool io_open(int dir, const char *path, int flags, int *out, struct err *e)
{
	const int fd = openat(dir, path, flags | O_CLOEXEC | O_NOCTTY, 0600);
	if (fd < 0)
		return err_errno(e, "cannot open %s", path);
	*out = fd;
	return true;
}

bool io_identify(int dir, const char *path, struct file_id *out, struct err *e)
{
	struct statx st;
	if (statx(dir, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &st) != 0)
		return err_errno(e, "cannot examine %s", path);
	*out = (struct file_id){ makedev(st.stx_dev_major, st.stx_dev_minor), st.stx_ino,
				 st.stx_nlink, st.stx_size, st.stx_mode };
	return true;
}

bool io_reopen_regular(int fd, int *out, struct err *e)
{
	struct stat st;
	if (fstat(fd, &st) != 0 || !S_ISREG(st.st_mode))
		return err_set(e, EINVAL, "it is not a regular file");
	/* O_NONBLOCK: a lease on the file must not make us wait. */
	const int opened =
		open(path_format("/proc/self/fd/%d", fd).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (opened < 0)
		return err_errno(e, "cannot open it");
	*out = opened;
	return true;
}

bool io_read(int fd, void *into, size_t len, uint64_t deadline, size_t *got, struct err *e)
{
	for (*got = 0; *got < len;) {
		if (deadline != UNLIMITED && !deadline_poll(fd, POLLIN, deadline))
			return err_set(e, ERR_NO_ANSWER, "no answer came in time");
		const ssize_t n = read(fd, (uint8_t *)into + *got, len - *got);
		if (n == 0)
			break;
		if (n < 0 && errno != EINTR)
			return err_errno(e, "cannot read");
		*got += (size_t)MAX(n, 0);
	}
	return true;
}

bool io_read_rest(int fd, size_t limit, uint64_t deadline, struct buf *out, struct err *e)
{
	const size_t start = out->len;
	for (size_t step = 512;; step = MIN(step * 4, MIB)) {
		uint8_t *into = buf_extend(out, step);
		if (!into)
			return err_memory(e);
		size_t got = 0;
		const bool fine = io_read(fd, into, step, deadline, &got, e);
		buf_truncate(out, out->len - step + got);
		if (out->len - start > limit) {
			buf_truncate(out, start + limit);
			return err_set(e, EFBIG, "it is larger than the limit of %s",
				       size_phrase(limit).text);
		}
		if (!fine || got < step)
			return fine;
	}
}

bool io_read_file(int dir, const char *path, size_t limit, struct buf *out, struct err *e)
{
	SCOPED_FD int fd = 0;
	if (!io_open(dir, path, O_RDONLY, &fd, e))
		return false;
	return io_read_rest(fd, limit, UNLIMITED, out, e) || err_about(e, "%s", path);
}

bool io_read_number(int dir, const char *path, uint64_t *out)
{
	SCOPED(buf) file = { 0 };
	if (!io_read_file(dir, path, 4 * KIB, &file, ERR_IGNORED))
		return false;
	struct span rest = buf_span(&file);
	return span_to_u64(span_word(&rest), 10, out);
}

bool io_read_link(int dir, const char *path, struct path *out, struct err *e)
{
	const ssize_t len = readlinkat(dir, path, out->text, sizeof out->text - 1);
	if (len < 0)
		return err_errno(e, "cannot read the link %s", path);
	out->text[len] = '\0';
	return true;
}

bool io_write(int fd, struct span bytes, struct err *e)
{
	while (bytes.len > 0) {
		const ssize_t n = write(fd, bytes.data, bytes.len);
		if (n < 0 && errno == EAGAIN)
			deadline_poll(fd, POLLOUT, UNLIMITED);
		else if (n < 0 && errno != EINTR)
			return err_errno(e, "cannot write");
		bytes = span_from(bytes, (size_t)MAX(n, 0));
	}
	return true;
}

bool io_write_at(int fd, uint64_t offset, struct span bytes, struct err *e)
{
	for (size_t done = 0; done < bytes.len;) {
		const ssize_t n =
			pwrite(fd, bytes.data + done, bytes.len - done, (off_t)(offset + done));
		if (n < 0 && errno != EINTR)
			return err_errno(e, "cannot write");
		done += (size_t)MAX(n, 0);
	}
	return true;
}

bool io_write_setting(const char *path, const char *value, struct err *e)
{
	SCOPED_FD int fd = 0;
	return io_open(AT_FDCWD, path, O_WRONLY, &fd, e) &&
	       (io_write(fd, span_of(value), e) || err_about(e, "%s", path));
}

bool io_copy(int from, uint64_t offset, uint64_t len, int to, struct err *e)
{
	SCOPED(buf) piece = { 0 };
	for (uint64_t done = 0; done < len; done += piece.len) {
		buf_truncate(&piece, 0);
		if (!reader_add(reader_of_fd(&from), offset + done, MIN(len - done, MIB), &piece,
				e) ||
		    !io_write(to, buf_span(&piece), e))
			return false;
	}
	return true;
}

bool io_list(int dir, const char *path, size_t limit, struct strings *out, struct err *e)
{
	SCOPED_FD int fd = 0;
	if (!io_open(dir, path, O_RDONLY | O_DIRECTORY, &fd, e))
		return false;
	_Alignas(struct dirent64) char records[16 * KIB];
	ssize_t len = 0;
	while ((len = getdents64(fd, records, sizeof records)) > 0) {
		for (ssize_t at = 0; at < len;) {
			const char *name = records + at + offsetof(struct dirent64, d_name);
			at += ((const struct dirent64 *)(records + at))->d_reclen;
			if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
				continue;
			if (out->len >= limit)
				return err_set(e, E2BIG,
					       "%s has more than the limit of %zu entries", path,
					       limit);
			if (!strings_add(out, span_of(name), e))
				return false;
		}
	}
	return len == 0 || err_errno(e, "cannot list %s", path);
}

bool io_make_folders(const char *path, mode_t mode, struct err *e)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return true;
	struct path parent = path_format("%s", path);
	for (char *slash = parent.text; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
		*slash = '\0';
		mkdir(parent.text, 0755); /* a failure shows below */
		*slash = '/';
	}
	return mkdir(path, mode) == 0 || errno == EEXIST ||
	       err_errno(e, "cannot make the folder %s", path);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	(void)st, (void)type, (void)walk;
	(void)remove(path);
	return 0;
}

void io_remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool io_lock(int fd, int operation, uint64_t deadline, struct err *e)
{
	for (uint64_t pause = MILLISECOND / 4; flock(fd, operation | LOCK_NB) != 0;
	     pause = MIN(pause * 2, 50 * MILLISECOND)) {
		if (errno != EWOULDBLOCK)
			return err_errno(e, "cannot take a lock");
		if (deadline_passed(deadline))
			return err_set(e, ERR_NO_ANSWER, "another process keeps it locked");
		clock_sleep(pause);
	}
	return true;
}
