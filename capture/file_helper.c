#include "capture/file_helper.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/sys/clock.h"
#include "base/sys/linux.h"
#include "base/sys/secret.h"
#include "capture/cgroup.h"

#define TIMEOUT (15 * SECOND)
#define TOTAL_TIMEOUT (5 * MINUTE)
#define COPIES_MAX (512 * MIB)
enum { TIMEOUTS_MAX = 2 };

enum operation { OPERATION_OPEN, OPERATION_REOPEN, OPERATION_READ };

/* In the message, a path follows this header. */
struct helper_request {
	uint64_t operation, last_link, offset, len;
};

void file_helper_release(struct file_helper *helper)
{
	child_release(&helper->child);
}

void helper_file_release(struct helper_file *f)
{
	fd_release(&f->fd);
	*f = (struct helper_file){ 0 };
}

static bool find(int root, const char *path, enum last_link last, int *out, struct err *e)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC |
					       (last == LINK_REFUSE ? O_NOFOLLOW : 0),
				      .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	/* The kernel asks for another try if anything was renamed meanwhile. */
	for (int tries = 0; tries < 8; tries++) {
		const long fd = syscall(SYS_openat2, root, path, &how, sizeof how);
		*out = (int)MAX(fd, 0);
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	if (*out == 0 && errno == ENOSYS)
		return err_set(
			e, ENOSYS,
			"we open a path only with openat2, which keeps it within the process's "
			"root, and this kernel lacks that call");
	return *out > 0 || err_errno(e, "cannot open it");
}

/* Kernel files look regular, but reading one can block, or consume its content. */
static bool is_kernel_file(int fd)
{
	struct statfs fs;
	return fstatfs(fd, &fs) != 0 || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
	       fs.f_type == DEBUGFS_MAGIC || fs.f_type == TRACEFS_MAGIC;
}

static bool open_regular(int handle, int *out, struct err *e)
{
	return is_kernel_file(handle) ? err_set(e, EINVAL, "it is not a regular file")
				      : io_reopen_regular(handle, out, e);
}

/* The file may be a log. Its copy stays mapped, and so locked, for as long as the helper lives. */
static bool keep_from_swap(int copy, uint64_t size, struct err *e)
{
	if (size == 0 || !secret_all_are_locked())
		return true;
	void *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, copy, 0);
	return (pages != MAP_FAILED && ftruncate(copy, (off_t)size) == 0 &&
		mlock(pages, size) == 0) ||
	       err_errno(e, "cannot lock its copy in memory");
}

/* Even closing a FUSE file waits for its server, past SIGKILL, so the parent gets a copy. */
static bool copy_if_on_fuse(int *fd, uint64_t size, uint64_t *copied_bytes, struct err *e)
{
	struct statfs fs;

	if (fstatfs(*fd, &fs) == 0 && fs.f_type != FUSE_SUPER_MAGIC)
		return true;
	SCOPED_FD int original = TAKE(*fd);
	if (size > COPIES_MAX - *copied_bytes)
		return err_set(e, EFBIG, "it is on FUSE, from which we take at most %s",
			       size_phrase(COPIES_MAX).text);
	if (size > memory_available() / 4)
		return err_set(e, ENOMEM, "it is on FUSE, and memory is too short for a copy");
	*copied_bytes += size;
	SCOPED_FD int copy = memfd_create("copy", MFD_CLOEXEC);
	/* The examiner gets this descriptor, and must not be able to write to it. */
	return (copy > 0 || err_errno(e, "cannot copy it")) && keep_from_swap(copy, size, e) &&
	       io_copy(original, 0, size, copy, e) && io_reopen_regular(copy, fd, e);
}

/* `bytes` receives what was read, or the file_id of what was opened. */
static void answer(int socket, const struct buf *message, int fd, struct buf *bytes,
		   uint64_t *copied_bytes)
{
	struct helper_request r = { 0 };
	struct err e = { 0 };
	struct file_id id = { 0 };
	SCOPED_FD int found = 0;
	SCOPED_FD int opened = 0;
	bool done = false;

	memcpy(&r, message->data, MIN(sizeof r, message->len));
	buf_truncate(bytes, 0);
	if (r.operation == OPERATION_READ) {
		done = reader_add(reader_of_fd(&fd), r.offset, r.len, bytes, &e);
	} else {
		done = (r.operation == OPERATION_REOPEN ||
			find(fd, buf_text(message) + sizeof r, (enum last_link)r.last_link, &found,
			     &e)) &&
		       open_regular(r.operation == OPERATION_REOPEN ? fd : found, &opened, &e) &&
		       io_identify(opened, "", &id, &e) &&
		       copy_if_on_fuse(&opened, id.size, copied_bytes, &e);
		buf_add(bytes, SPAN(&id, sizeof id));
		done = done && buf_check(bytes, &e);
	}
	outcome_send(socket, done ? NULL : &e, done ? opened : 0);
	/* The parent would wait out its patience for the rest. */
	if (done && !io_write(socket, buf_span(bytes), ERR_IGNORED))
		_exit(1);
}

static void serve(int socket, void *context)
{
	const struct file_helper *helper = context;
	SCOPED(buf) message = { 0 };
	SCOPED(buf) bytes = { 0 };
	struct err e;
	uint64_t copied_bytes = 0;
	const bool ready = privilege_become(&helper->ids, &e);
	outcome_send(socket, ready ? NULL : &e, 0);
	while (ready) {
		SCOPED_FD int fd = 0;
		if (!message_receive(socket, sizeof(struct helper_request) + PATH_MAX, UNLIMITED,
				     &message, &fd, &e))
			return;
		answer(socket, &message, fd, &bytes, &copied_bytes);
	}
}

static bool ensure_started(struct file_helper *helper, struct err *e)
{
	if (helper->timeouts >= TIMEOUTS_MAX || helper->waited_ns > TOTAL_TIMEOUT)
		return err_set(e, ERR_NO_ANSWER, "its file system does not answer");
	if (helper->child.pid > 0)
		return true;
	if (child_start(&helper->child, &(struct child_task){ .run = serve, .context = helper },
			e) &&
	    outcome_receive(helper->child.socket, deadline_in(TIMEOUT), NULL, e))
		return true;
	child_release(&helper->child);
	return false;
}

static bool ask(struct file_helper *helper, struct helper_request request, const char *path, int fd,
		int *opened, void *into, struct err *e)
{
	SCOPED(buf) message = { 0 };
	size_t got = 0;
	buf_add(&message, SPAN(&request, sizeof request));
	buf_add(&message, span_slice(span_of(path), 0, PATH_MAX));
	if (!buf_check(&message, e) || !ensure_started(helper, e))
		return false;
	const uint64_t asked_at = clock_now(), deadline = asked_at + TIMEOUT;
	const bool is_answered =
		message_send(helper->child.socket, buf_span(&message), fd, e) &&
		outcome_receive(helper->child.socket, deadline, opened, e) &&
		io_read(helper->child.socket, into, request.len, deadline, &got, e) &&
		(got == request.len || err_set(e, EPIPE, "a helper process ended early"));
	helper->waited_ns += clock_now() - asked_at;
	if (is_answered)
		return true;
	if (e->code == ERR_NO_ANSWER || e->code == EPIPE || e->code == ENOMEM) {
		helper->timeouts += e->code == ERR_NO_ANSWER;
		child_release(&helper->child);
	}
	return false;
}

static bool adopt(struct helper_file *f, struct helper_file *out, struct err *e)
{
	if (f->fd <= 0)
		return err_set(e, EMFILE, "we have too many files open");
	*out = TAKE(*f);
	return true;
}

bool file_helper_open(struct file_helper *helper, int root, const char *path, enum last_link last,
		      struct helper_file *out, struct err *e)
{
	SCOPED(helper_file) f = { .helper = helper };
	return ask(helper,
		   (struct helper_request){
			   .operation = OPERATION_OPEN, .last_link = last, .len = sizeof f.id },
		   path, root, &f.fd, &f.id, e) &&
	       adopt(&f, out, e);
}

bool file_helper_reopen(struct file_helper *helper, int handle, struct helper_file *out,
			struct err *e)
{
	SCOPED(helper_file) f = { .helper = helper };
	return ask(helper,
		   (struct helper_request){ .operation = OPERATION_REOPEN, .len = sizeof f.id },
		   NULL, handle, &f.fd, &f.id, e) &&
	       adopt(&f, out, e);
}

bool file_helper_open_as_root(struct file_helper *helper, int handle, struct helper_file *out,
			      struct err *e)
{
	SCOPED(helper_file) f = { .helper = helper };
	return open_regular(handle, &f.fd, e) && io_identify(f.fd, "", &f.id, e) &&
	       adopt(&f, out, e);
}

void helper_file_narrow(struct helper_file *f, uint64_t start, uint64_t size)
{
	f->id.size = MIN(size, subtract_capped(f->id.size, start));
	f->start += start;
}

static bool read_through(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	const struct helper_file *f = context;
	if (offset + len > f->id.size)
		return err_set(e, ENODATA, "the file ends early");
	return ask(f->helper,
		   (struct helper_request){
			   .operation = OPERATION_READ, .offset = f->start + offset, .len = len },
		   NULL, f->fd, NULL, into, e);
}

struct reader helper_file_reader(struct helper_file *f)
{
	return (struct reader){ read_through, f };
}
