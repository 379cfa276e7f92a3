/* Asking the examiner about an executable, a library or a debug file. */
#pragma once

#include <limits.h>

#include "analysis/examiner/examiner.h"
#include "base/data/arena.h"
#include "bundle/elf/build_id.h"

/* What a file says of its debug information, and of where more of it is. */
struct debug_links {
	struct build_id id;
	uint8_t content;	 /* of enum file_content */
	char name[NAME_MAX + 1]; /* .gnu_debuglink */
	uint32_t crc;
	char shared_path[PATH_MAX]; /* .gnu_debugaltlink, which dwz leaves */
	struct build_id shared_id;
};

/* What is no ELF file is ENOEXEC. */
MUST_USE bool examiner_read_debug_links(struct examiner *x, struct examined_file file,
					struct debug_links *out, struct err *e);

/* How far a symbol lies from the start of the object in memory. No such symbol is ENOENT. */
MUST_USE bool examiner_find_symbol(struct examiner *x, struct examined_file file, const char *name,
				   uint64_t *offset, struct err *e);

/* A unit of split DWARF. Its file's name is set only in a list of those that a file lacks. */
struct split_unit {
	uint64_t id;
	const char *folder, *name;
};

struct split_units {
	LIST_MEMBERS(struct split_unit);
};

/* Lists the units that a binary has only skeletons of, or those that a .dwo or .dwp file has. */
MUST_USE bool examiner_read_split_units(struct examiner *x, struct examined_file file,
					struct arena *arena, struct split_units *out,
					struct err *e);
