/* Running rclone, which is how we reach every kind of object store. It dies when we do. */
#pragma once

#include "base/sys/child.h"
#include "collector/config/home.h"

#define RCLONE_CONFIG_NAME "rclone.conf"

struct remote {
	struct path where;
	struct path config; /* empty, for rclone's own */
};

/* `where` is anything that rclone takes for a folder or a file. Nothing is run yet. */
MUST_USE bool remote_locate(struct remote *r, const struct home *h, const char *where,
			    struct err *e);
/* The path of `name` in the remote; with an empty name, of the remote itself. */
struct path remote_path(const struct remote *r, const char *name);
/* That without a connection string's parameters, which may hold a credential. */
struct path remote_shown(const struct remote *r, const char *name);
/* Whether it begins as a remote's path does, with NAME: or :BACKEND. */
bool remote_is_meant(const char *path);
bool remote_has_parameters(const char *path);

struct rclone_call {
	const char *words;	    /* the command and its flags, split at spaces */
	const char *first, *second; /* its operands; the second may be NULL */
	int input;
	uint64_t bytes; /* about how many it will move, which sets its deadline */
};

struct rclone {
	const struct remote *remote;
	struct child child; /* read its output from the socket */
	int log;
	uint64_t deadline;
};

void rclone_release(struct rclone *r);
MUST_USE bool rclone_start(struct rclone *r, const struct remote *remote, struct rclone_call call,
			   struct err *e);
/*
 * Once its output has ended. What does not exist is ENOENT, and a remote or an rclone that does
 * not is ERR_USAGE. Any other failure may pass.
 */
MUST_USE bool rclone_finish(struct rclone *r, struct err *e);
/* Both, adding at most `limit` bytes of output to `out`. */
MUST_USE bool rclone_run(const struct remote *remote, struct rclone_call call, size_t limit,
			 struct buf *out, struct err *e);
