/* The store: a folder of bundles, worked on through a held descriptor and never through a link. */
#pragma once

#include "base/data/json.h"
#include "bundle/label.h"
#include "collector/config/config.h"

#define BUNDLE_SUFFIX ".inquest"
#define SPOOL_MAX (64 * MIB)
enum { STORE_ENTRIES_MAX = 1 << 20, PROGRAM_NAME_MAX = 40 };

struct store {
	struct path path;
	int dir;
	int state; /* the state/ folder; 0 if it is missing or unreadable */
	bool has_group;
	gid_t group;
	uint64_t spool_max_bytes; /* for a spool that is being written; else 0 */
};

static inline bool store_is_spool(const struct store *s)
{
	return s->spool_max_bytes > 0;
}

void store_release(struct store *s);

/* Opens a store for reading. A store that does not exist is ENOENT. */
MUST_USE bool store_open(struct store *s, const char *path, struct err *e);
/* Opens a store for changes. Makes it if need be, with the permissions that the config asks for. */
MUST_USE bool store_create(struct store *s, const char *path, const struct config *c,
			   struct err *e);
/* Makes the state/ folder, which an open store needs before it can be changed. */
MUST_USE bool store_make_state(struct store *s, struct err *e);
/* Sets a bundle's permissions, and sets its mtime to the time in its label. */
MUST_USE bool store_adopt_file(const struct store *s, int fd, uint64_t time_ns, struct err *e);
/*
 * Takes the lock under which commands decide, one at a time, what to delete. Closing `*lock`
 * releases it. The limits hold without it too, but more may then be deleted than is needed.
 */
MUST_USE bool store_lock(const struct store *s, int *lock, struct err *e);
/* For a capture, which goes on without the lock if its holder is slow or suspended. */
bool store_lock_briefly(const struct store *s, int *lock);

/* What retention has found by opening a bundle. Each removal checks again that it may go. */
struct inspection {
	bool is_done;
	bool must_stay; /* as when it is pinned or being read */
	bool is_slim;	/* it has neither memory nor binaries */
	bool is_shipped;
	uint64_t memory_bytes;
};

/* What a bundle's name and inode tell. */
struct stored {
	char *name;
	char program[PROGRAM_NAME_MAX + 1];
	char short_id[BUNDLE_SHORT_ID_LEN + 1]; /* empty if somebody has renamed it */
	uint64_t time_ns, size;
	uint64_t remote_stamp; /* changes when its file on a remote is written again */
	uint64_t age_ns;       /* set by ages_measure */
	uint64_t object_bytes; /* of the objects that no newer bundle needs; set by
				  objects_attribute */
	struct inspection inspection;
};

struct inventory {
	struct stored *items; /* oldest first */
	size_t len, capacity;
};

/* Fills in the program, the short id and the time, if `name` is one that store_name would give. */
void stored_read_name(const char *name, struct stored *b);

void inventory_release(struct inventory *list);
MUST_USE bool inventory_add(struct inventory *list, struct span name, uint64_t size,
			    uint64_t modified_ns, struct err *e);
void inventory_sort(struct inventory *list);
/* Whether the bundle's id may begin with `prefix`, judging by its file name. */
bool stored_may_have_id(const struct stored *b, const char *prefix);

MUST_USE bool store_list(const struct store *s, struct inventory *out, struct err *e);
MUST_USE bool store_open_file(const struct store *s, const char *name, int *fd, struct err *e);

/* Opens the bundle, and keeps readers out until `*fd` is closed. One that is in use is EBUSY. */
MUST_USE bool store_take_file(const struct store *s, const char *name, int *fd, struct err *e);

/* A program's name as it stands in file names: only letters, digits and "._+-". */
void store_program_name(struct span program, char name[PROGRAM_NAME_MAX + 1]);
struct path store_name(uint64_t time_ns, struct span program, const char *id);
