/* Where our files are, and the checks on those that decide who may read what. */
#pragma once

#include "base/sys/io.h"

#define SYSTEM_CONFIG "/etc/inquest"
#define SYSTEM_STORE "/var/lib/inquest"

struct home {
	struct path config; /* the folder of the config file and the keys */
	struct path store;
	bool config_is_chosen, store_is_chosen; /* by INQUEST_HOME or --store */
};

/* `folder` stands in for INQUEST_HOME, and `store` is --store. Either may be NULL. */
MUST_USE bool home_locate(struct home *h, const char *folder, const char *store, struct err *e);
/* Makes the folder of the config, if need be. */
MUST_USE bool home_create(const struct home *h, struct err *e);
/* Makes a new folder that only we can enter, in a temporary one, for what a home cannot hold. */
MUST_USE bool home_make_spare(struct path *out, struct err *e);
struct path home_file(const struct home *h, const char *name);
/* The folder for what can be deleted at any time, which may not exist yet. Empty if there is none.
 */
struct path home_cache(const struct home *h);

/*
 * As root, refuses with ERR_USAGE a file that others own or can write. `path` is for the message.
 */
MUST_USE bool home_check_owner(int fd, const char *path, struct err *e);
/*
 * Reads a config or key file, after checking the owner of the file and of its folder. The file may
 * be a pipe, or "-" for standard input.
 */
MUST_USE bool home_read_guarded(const char *path, size_t limit, struct buf *out, struct err *e);
