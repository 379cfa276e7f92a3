/* A file of a remote, of which only the ranges that are read are fetched, into memory. */
#pragma once

#include <pthread.h>

#include "bundle/reader.h"
#include "collector/remote/rclone.h"

struct fetched {
	uint64_t offset, used_at;
	struct buf bytes;
};

/* Any number of threads may read a remote file. It must not be moved once open. */
struct remote_file {
	struct remote remote;
	struct path path;
	uint64_t size;
	pthread_mutex_t lock;
	VEC(struct fetched) ranges;
	uint64_t reads, prefetch_start, prefetch_end;
};

void remote_file_release(struct remote_file *f);

/* A file that does not exist is ENOENT. */
MUST_USE bool remote_file_size(const struct remote *r, const char *name, uint64_t *out,
			       struct err *e);
/* The reader borrows `f`. Nothing is fetched yet. */
struct reader remote_file_reader(struct remote_file *f, const struct remote *r, const char *name,
				 uint64_t size);
/* Opens the remote file as the bundle `b`, as bundle_open does. `f` must outlive `b`. */
MUST_USE bool remote_file_open(struct remote_file *f, const struct remote *r, const char *name,
			       uint64_t size, struct bundle *b, struct err *e);
