/* The small records under the store's state/, each a JSON object in a file of its own. */
#pragma once

#include "base/data/shape.h"
#include "collector/store/store.h"

#define STATE_PINS "pins"
#define STATE_ACTIVE "active"	/* captures under way, by id */
#define STATE_CRASHES "crashes" /* counts, by fingerprint */
#define STATE_SHIPPED "shipped" /* the remotes that have a bundle, by its name */
#define STATE_OBJECTS "objects" /* the links of objects.c */
#define STATE_METRICS "metrics"
#define STATE_RESERVE "reserve" /* the files of reserve.c */
#define STATE_SITES "sites"	/* the records of repeats.c */

/* Opens a folder of state/, and makes it if need be. */
MUST_USE bool state_open_folder(const struct store *s, const char *name, int *out, struct err *e);

/* A record that cannot be read is an empty object. NULL only if memory runs out. */
json_t *state_read(int fd);
/* Writes in place and at a fixed size, so that an update works on a full disk. */
MUST_USE bool state_write(int fd, const json_t *record, struct err *e);

/* A record that we keep locked until it is released. */
struct state_record {
	int fd;
	json_t *json;
	struct arena arena;
};

void state_record_release(struct state_record *r);
MUST_USE bool state_record_open(struct state_record *r, const struct store *s, const char *folder,
				const char *name, struct err *e);

/* Reads the record into the zeroed struct `out`, which is valid until `r` is released. */
void state_record_get(struct state_record *r, const struct shape *shape, void *out);
/* Writes a struct as the record, unless state_record_get ran out of memory. */
MUST_USE bool state_record_put(const struct state_record *r, const struct shape *shape,
			       const void *value, struct err *e);

/* NULL if there is no such record. */
json_t *state_read_one(const struct store *s, const char *folder, const char *name);
/* Adds the names of a folder's records. A folder that cannot be read has none. */
void state_list(const struct store *s, const char *folder, struct strings *names);
/* Deletes the records that have not changed for that long. */
void state_expire(const struct store *s, const char *folder, uint64_t age_ns);

/* The last config that worked, for a crash that arrives while it is broken. */
void state_save_config(const struct store *s, const struct config *c);
MUST_USE bool state_load_config(const struct store *s, struct config *c, struct err *e);
