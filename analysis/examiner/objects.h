/* Asking the examiner about an executable, a library or a debug file. */
#pragma once

#include <limits.h>

#include "analysis/examiner/examiner.h"
#include "base/data/arena.h"
#include "bundle/elf/build_id.h"

/* What a file says of its debug information, and of where more of it is. */
struct debug_links {
	struct build_id id;
	bool has_dwarf;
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

struct line_files {
	struct examined_file binary, debug, shared_debug;
};

/* What is not known is NULL. */
struct source_place {
	const char *function, *file;
	uint64_t line;
};

/* One instruction of a module. */
struct line_lookup {
	uint64_t offset;		  /* from the start of the module */
	LIST(struct source_place) places; /* the functions there, innermost first */
};

/* Sets the `places` of each lookup, in `arena`. After a failure, some may lack theirs. */
MUST_USE bool examiner_find_lines(struct examiner *x, const struct line_files *files,
				  struct line_lookup *lookups, size_t count, struct arena *arena,
				  struct err *e);
