/* A file that appears whole or not at all: write it unnamed, fsync, link, fsync the folder. */
#pragma once

#include "base/sys/io.h"

/* Begins a draft's name where the file system lacks O_TMPFILE. The writer keeps the file locked. */
#define DRAFT_PREFIX ".inquest-draft-"

struct draft {
	int fd;		    /* open for reading and writing */
	int dir;	    /* borrowed */
	char temporary[48]; /* the name until it is published, if any */
};

enum draft_mode { DRAFT_NEW, DRAFT_REPLACE };

/* Discards the file unless it was published. */
void draft_release(struct draft *d);

/* `dir` must be open for reading. The file gets exactly `mode`, whatever the umask. */
MUST_USE bool draft_open(struct draft *d, int dir, mode_t mode, struct err *e);
/* With DRAFT_NEW, a file that exists is EEXIST and stays as it is. */
MUST_USE bool draft_publish(struct draft *d, const char *name, enum draft_mode how, struct err *e);

/* As draft_publish, but with no fsync: a power failure may leave the file incomplete. */
MUST_USE bool draft_name(struct draft *d, const char *name, enum draft_mode how, struct err *e);

/* A file in $TMPDIR, or /var/tmp, that never has a name. */
MUST_USE bool draft_unnamed(int *fd, struct err *e);

/* These open, write and publish a small file in one call. Errors name the file. */
MUST_USE bool draft_save_at(int dir, const char *name, struct span content, mode_t mode,
			    enum draft_mode how, struct err *e);
MUST_USE bool draft_save(const char *path, struct span content, mode_t mode, enum draft_mode how,
			 struct err *e);
