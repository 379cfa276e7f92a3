/* inquest.conf. Every fault is ERR_USAGE, and names the file and the line. */
#pragma once

#include "collector/config/home.h"
#include "collector/config/settings.h"

#define CONFIG_NAME "inquest.conf"
#define CONFIG_MAX (1 * MIB)
enum { CONFIG_NAMED_MAX = 1024 };

struct config {
	struct section defaults;
	struct section main; /* the sections that have no name */
	VEC(struct section) named;
};

void config_release(struct config *c);

/* A missing config file counts as an empty one. */
MUST_USE bool config_load(struct config *c, const struct home *h, struct err *e);
/* Key files are read now, relative to the folder of `path`. */
MUST_USE bool config_parse(struct config *c, struct span file, const char *path, struct err *e);

/* The value that is set, or its default. */
const struct value *config_get(const struct config *c, enum setting_id id);

/* The value that section `s` sets, or else as config_get. `s` may be NULL. */
const struct value *config_get_for(const struct config *c, const struct section *s,
				   enum setting_id id);

/* Adds an equivalent config that needs no key file and no user database. */
void config_format(struct buf *out, const struct config *c);
/* Adds a copy of `file` in which `readers` replace the `full` readers of [readers]. */
void config_replace_readers(struct buf *out, struct span file, const struct recipients *readers);

/* The key as any section names it, or NULL. */
const struct recipient *config_find_reader(const struct config *c, const char *key);
/* Adds the key, and after it the name that its key file gives it, if any. */
void config_describe_reader(struct buf *out, const struct config *c, const char *key);
