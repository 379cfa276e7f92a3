/* What salvaging has found wrong with one copy of a bundle. */
#pragma once

#include "bundle/evidence/capture.h"

enum damage_kind {
	DAMAGE_UNKNOWN,
	DAMAGE_FAULT,	 /* a check failed; any range is of the bundle's own file */
	DAMAGE_LOST,	 /* this content is not handed out, or zeros stand in for it */
	DAMAGE_UNSIGNED, /* this content passed the cipher's check, but no signature covers it */
};

/* Without a range it is about a whole file, and without a file about the part. */
struct damage {
	enum damage_kind kind;
	const char *part, *file;
	struct number offset, size_bytes;
	LIST(struct missing_range) addresses; /* the memory that this range of a core holds */
	const char *why;
	json_t *unknown;
};

struct damages {
	LIST_MEMBERS(struct damage);
};
