/* What we need to know of an executable, a library or a debug file. Faults are ENOEXEC. */
#pragma once

#include "bundle/elf/header.h"

enum { BUILD_ID_MAX = 64 };

struct build_id {
	char hex[2 * BUILD_ID_MAX + 1]; /* empty if there is none */
};

/* Where an object says that more of its debug information is. */
struct debug_links {
	char name[NAME_MAX + 1]; /* .gnu_debuglink */
	uint32_t crc;
	char shared_path[PATH_MAX]; /* .gnu_debugaltlink, which dwz leaves */
	struct build_id shared_id;
	bool has_dwarf; /* it has some itself */
};

/* Needs only the start of the file, so the first page of a mapping will do. */
MUST_USE bool object_build_id(struct reader file, struct build_id *out, struct err *e);
MUST_USE bool object_debug_links(struct reader file, struct debug_links *out, struct err *e);
/* How far a symbol lies from the start of the object in memory. No such symbol is ENOENT. */
MUST_USE bool object_find_symbol(struct reader file, const char *name, uint64_t *offset,
				 struct err *e);
