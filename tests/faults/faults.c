/*
 * Linked into inquest-faulty only, with --wrap. The environment says what it does:
 *
 *   FAULT=KIND:N       fails the Nth call of that kind, in the program and its children together
 *   FAULT=stall:N      stops the program with SIGSTOP once it has written N MiB to files
 *   FAULT_CALLS=FILE   is needed with FAULT, and receives the count of calls, or of bytes
 *   FAULT_WRITES=FILE  receives "write:" and the bytes, for each write to a file
 */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *kind = "";
static const char *writes_path;
static long nth;
/* A file that the test reads afterwards: how many calls of the kind were made. */
static atomic_long *calls;

static bool fails(const char *this_kind, int code)
{
	if (!calls || strncmp(kind, this_kind, strlen(this_kind)) != 0 || ++*calls != nth)
		return false;
	errno = code;
	return true;
}

static void log_write(const void *bytes, size_t len)
{
	char mark[] = "write:";
	const struct iovec pieces[] = { { mark, strlen(mark) }, { (void *)bytes, len } };
	const int fd = open(writes_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return; /* a child that has given up its privileges */
	if (writev(fd, pieces, 2) < 0)
		abort();
	close(fd);
}

static void observe_write(int fd, const void *bytes, size_t len)
{
	const bool may_stall = calls && strncmp(kind, "stall:", strlen("stall:")) == 0;
	struct stat st;

	if ((!may_stall && !writes_path) || fstat(fd, &st) != 0 || !S_ISREG(st.st_mode))
		return;
	if (writes_path)
		log_write(bytes, len);
	if (!may_stall)
		return;
	const long before = atomic_fetch_add(calls, (long)len);
	if (before < nth << 20 && before + (long)len >= nth << 20)
		raise(SIGSTOP);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, kind_name, code, failure)          \
	type __real_##name parameters;                                             \
	type __wrap_##name parameters;                                             \
	type __wrap_##name parameters                                              \
	{                                                                          \
		return fails(kind_name, code) ? failure : __real_##name arguments; \
	}

/* Returns `fd`, so that it can stand among a wrapped call's arguments. */
static int observed(int fd, const void *bytes, size_t len)
{
	observe_write(fd, bytes, len);
	return fd;
}

WRAP(ssize_t, write, (int fd, const void *bytes, size_t len),
     (observed(fd, bytes, len), bytes, len), "write", ENOSPC, -1)
WRAP(ssize_t, pwrite, (int fd, const void *bytes, size_t len, off_t at),
     (observed(fd, bytes, len), bytes, len, at), "write", ENOSPC, -1)
WRAP(int, fsync, (int fd), (fd), "fsync", EIO, -1)
WRAP(void *, malloc, (size_t size), (size), "alloc", ENOMEM, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), "alloc", ENOMEM, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), "alloc", ENOMEM, NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), "alloc",
     ENOMEM, NULL)
WRAP(char *, strdup, (const char *text), (text), "alloc", ENOMEM, NULL)
WRAP(void *, sodium_malloc, (size_t size), (size), "alloc", ENOMEM, NULL)
WRAP(void *, ZSTD_createCCtx, (void), (), "alloc", ENOMEM, NULL)
WRAP(void *, ZSTD_createDCtx, (void), (), "alloc", ENOMEM, NULL)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *context),
     (thread, how, run, context), "thread", EAGAIN, EAGAIN)
WRAP(pid_t, fork, (void), (), "thread", EAGAIN, -1)

static void *json_allocate(size_t size)
{
	return fails("json", ENOMEM) ? NULL : __real_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

__attribute__((constructor)) static void arm(void)
{
	const char *fault = getenv("FAULT"), *path = getenv("FAULT_CALLS");
	const int fd =
		fault && path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;

	writes_path = getenv("FAULT_WRITES");
	if (fd < 0 || ftruncate(fd, sizeof *calls) != 0)
		return;
	calls = mmap(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	kind = fault;
	nth = strtol(fault + strcspn(fault, ":") + 1, NULL, 10);
	json_set_alloc_funcs(json_allocate, free);
}
