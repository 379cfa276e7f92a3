/* What decides for how long a transfer on one of a traced thread's descriptors goes on. */
#pragma once

#include <stdbool.h>
#include <sys/time.h>
#include <sys/types.h>

#include "base/macros.h"

enum direction { SENDING, RECEIVING };

enum descriptor_kind {
	DESCRIPTOR_OTHER,
	DESCRIPTOR_FILE,
	DESCRIPTOR_ENDLESS, /* /dev/zero, /dev/urandom and the like */
	DESCRIPTOR_PIPE,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_TERMINAL,
};

struct descriptor {
	int fd;
	enum descriptor_kind kind;
	uint64_t inode;
	bool blocks;
	/* Whether a read that has had some bytes can wait for exactly the rest of a count. */
	bool can_await_rest;
	uint64_t read_min; /* SO_RCVLOWAT or VMIN; 0 if it is not known */
	bool is_unix_stream, has_unknown_timeout;
	struct timeval timeout; /* of a socket, in that direction; 0 for none */
};

/* Looks at the descriptor without changing it, or anything that it leads to. */
MUST_USE bool descriptor_read(pid_t tid, int fd, enum direction direction, struct descriptor *out);
