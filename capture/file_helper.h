/*
 * A child with a process's own ids and no capabilities, which opens and reads the files that the
 * process names. So we get only files that the process could read itself, and a file server that
 * hangs costs only a timeout.
 */
#pragma once

#include "base/data/reader.h"
#include "base/sys/child.h"
#include "base/sys/io.h"
#include "base/sys/privilege.h"

struct file_helper {
	struct credentials ids; /* its groups are borrowed */
	struct child child;	/* started when first needed */
	unsigned timeouts;
	uint64_t waited_ns;
};

/* A regular file that is open for reading. */
struct helper_file {
	struct file_helper *helper;
	int fd;
	struct file_id id;
	uint64_t start; /* if it was narrowed: `id.size` bytes from there are all that is read */
};

void file_helper_release(struct file_helper *helper);
void helper_file_release(struct helper_file *f);

enum last_link { LINK_FOLLOW, LINK_REFUSE };

/* Opens `path` as if the folder `root` were the root, through no magic link. */
MUST_USE bool file_helper_open(struct file_helper *helper, int root, const char *path,
			       enum last_link last, struct helper_file *out, struct err *e);
/* Opens the file that `handle` refers to, if the file helper may read it. */
MUST_USE bool file_helper_reopen(struct file_helper *helper, int handle, struct helper_file *out,
				 struct err *e);
/* Opens the file that `handle` refers to with our own ids. Reads still go through the helper. */
MUST_USE bool file_helper_open_as_root(struct file_helper *helper, int handle,
				       struct helper_file *out, struct err *e);

/* Makes `f` stand for a range of itself, as for a member of an archive. */
void helper_file_narrow(struct helper_file *f, uint64_t start, uint64_t size);
/* Reads through the helper, so only one thread at a time may use it. */
struct reader helper_file_reader(struct helper_file *f);
