/*
 * Careful I/O. Descriptors 0 to 2 are always open (io_reserve_standard), so one that we own is
 * above them, and 0 can be the zero value of a field that holds one.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/data/buf.h"
#include "base/data/vec.h"

#define SCOPED_FD __attribute__((cleanup(fd_release)))

void fd_release(int *fd);

/* Opens /dev/null on whichever of 0, 1 and 2 is closed, as 1 and 2 are in a crash handler. */
MUST_USE bool io_reserve_standard(void);
/* Closes every descriptor but `one` and those listed. */
void io_close_others(const int *kept, size_t count, int one);
/* Makes a closed pipe, or RLIMIT_FSIZE, fail the write instead of killing us. */
void io_ignore_write_signals(void);

/* Raises the limit on open files to `wanted`, or as far as we may. */
void io_raise_file_limit(uint64_t wanted);

/* For paths only. A path that is too long comes out empty, so that using it fails. */
struct path {
	char text[PATH_MAX];
};

PRINTF(1, 2) struct path path_format(const char *format, ...);
/* The folder that holds `path`, and the name within it. */
struct path path_folder(const char *path);
const char *path_name(const char *path);
/* Puts the working directory before a relative path. Follows no link. */
struct path path_absolute(const char *path);
/* Whether `path` is relative, and has no empty, "." or ".." step. */
bool path_is_confined(struct span path);

/* These add O_CLOEXEC. Errors name the path. */
MUST_USE bool io_open(int dir, const char *path, int flags, int *out, struct err *e);
/* Opens the very file that `fd` (O_PATH will do) refers to, if it is a regular one. */
MUST_USE bool io_reopen_regular(int fd, int *out, struct err *e);

/* The identity of a file, with its size and mode. */
struct file_id {
	uint64_t device, inode, links, size;
	mode_t mode;
};

/* Follows links, and never waits for a file server. An empty `path` means `dir` itself. */
MUST_USE bool io_identify(int dir, const char *path, struct file_id *out, struct err *e);

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return a.device == b.device && a.inode == b.inode;
}

/* Reads until `len` bytes, the end, or the deadline (ERR_NO_ANSWER). *got is always set. */
MUST_USE bool io_read(int fd, void *into, size_t len, uint64_t deadline, size_t *got,
		      struct err *e);
/* Adds all that is left to `out`. More than `limit` is EFBIG, and leaves that much in `out`. */
MUST_USE bool io_read_rest(int fd, size_t limit, uint64_t deadline, struct buf *out, struct err *e);
MUST_USE bool io_read_file(int dir, const char *path, size_t limit, struct buf *out, struct err *e);
/* The first word of a file, as a decimal number. */
MUST_USE bool io_read_number(int dir, const char *path, uint64_t *out);
MUST_USE bool io_read_link(int dir, const char *path, struct path *out, struct err *e);

MUST_USE bool io_write(int fd, struct span bytes, struct err *e);
MUST_USE bool io_write_at(int fd, uint64_t offset, struct span bytes, struct err *e);
/* Writes a value to an existing file in /proc or /sys. */
MUST_USE bool io_write_setting(const char *path, const char *value, struct err *e);
/* Writes `len` bytes of `from`, starting at `offset`, to the current position of `to`. */
MUST_USE bool io_copy(int from, uint64_t offset, uint64_t len, int to, struct err *e);

/* The names in a folder, without "." and "..". More than `limit` is E2BIG. */
MUST_USE bool io_list(int dir, const char *path, size_t limit, struct strings *out, struct err *e);
/* Makes the folder with `mode`, and any missing parents with 0755. */
MUST_USE bool io_make_folders(const char *path, mode_t mode, struct err *e);
/* Removes as much of the tree as it can, following no link. */
void io_remove_tree(const char *path);

/* Takes a flock, or fails with ERR_NO_ANSWER. */
MUST_USE bool io_lock(int fd, int operation, uint64_t deadline, struct err *e);
