/* Running rclone, through which we reach every kind of object store. rclone is killed if we die. */
#pragma once

#include "base/data/progress.h"
#include "base/sys/child.h"
#include "collector/config/home.h"

#define RCLONE_CONFIG_NAME "rclone.conf"

struct remote {
	struct path where;
	struct path config; /* empty to use rclone's default config */
	struct path cache;  /* a folder for what has been read of it; empty if there is none */
};

/* `where` is anything that rclone takes for a folder or a file. Nothing is run yet. */
MUST_USE bool remote_locate(struct remote *r, const struct home *h, const char *where,
			    struct err *e);
/* The path of `name` in the remote; with an empty name, of the remote itself. */
struct path remote_path(const struct remote *r, const char *name);
/* As remote_path, without a connection string's parameters, which may hold a credential. */
struct path remote_shown(const struct remote *r, const char *name);
/* For a remote that is a file: the folder that it is in. */
struct remote remote_parent(const struct remote *r);
/* Whether `path` begins as a remote's path does, with NAME: or :BACKEND. */
bool remote_is_meant(const char *path);
bool remote_has_parameters(const char *path);

struct rclone_call {
	const char *words;	    /* the command and its flags, split at spaces */
	const char *first, *second; /* its operands; the second may be NULL */
	int input;
	uint64_t bytes; /* about how many bytes the call moves, which sets its deadline */
	struct progress *progress; /* if set, rclone_run adds to it what rclone writes */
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
 * Waits for rclone, once its output has ended. A missing file is ENOENT; a missing remote or rclone
 * program is ERR_USAGE. Any other failure may be temporary.
 */
MUST_USE bool rclone_finish(struct rclone *r, struct err *e);
/* Starts and finishes rclone, and adds at most `limit` bytes of its output to `out`. */
MUST_USE bool rclone_run(const struct remote *remote, struct rclone_call call, size_t limit,
			 struct buf *out, struct err *e);
