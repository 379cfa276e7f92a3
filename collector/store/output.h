/* A file that the user named with -o: it appears whole or not at all, and replaces nothing. */
#pragma once

#include "base/sys/draft.h"

struct output {
	struct path path;
	int dir;
	struct draft draft; /* write to its `fd` */
	enum draft_mode mode;
	bool is_stream; /* a pipe or a device, which gets a copy of the draft in the end */
	int stream;
};

void output_release(struct output *o);

/* "-" is standard output. */
MUST_USE bool output_open(struct output *o, const char *path, struct err *e);
/* As output_open, but a stream is written to directly, with nothing kept on disk. */
MUST_USE bool output_open_direct(struct output *o, const char *path, struct err *e);
/* ENOSPC if writing `bytes` more would leave the file system all but full. */
MUST_USE bool output_check_room(int fd, uint64_t bytes, struct err *e);
MUST_USE bool output_publish(struct output *o, struct err *e);
/* As output_publish, without fsync: for plaintext, which can be extracted again. */
MUST_USE bool output_publish_unflushed(struct output *o, struct err *e);

bool output_is_stdout(const char *path);

/* Where to write, after output_open_direct. */
static inline int output_fd(const struct output *o)
{
	return o->is_stream ? o->stream : o->draft.fd;
}
