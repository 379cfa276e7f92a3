/* The files that the analyst supplies with --debug-dir: single ones, folders, tarballs and
 * packages. */
#pragma once

#include "analysis/examiner/objects.h"
#include "bundle/evidence/evidence.h"

struct supplied_file {
	const char *name; /* the last step of its path */
	const char *path; /* absolute; NULL for a member of an archive */
	struct examined_file member;
	const char *build_id; /* empty if it has none */
	uint8_t content;      /* of enum file_content */
};

struct supplied {
	const struct strings *paths; /* borrowed */
	struct examiner examiner;
	struct arena arena;
	VEC(struct supplied_file) files;
	bool has_walked; /* the folders, which is put off until it is needed */
};

void supplied_release(struct supplied *s);

/*
 * Reads the single files and the archives among `s->paths`. Of an archive it keeps, within
 * `memory_bytes`, what the modules of `ev` may need. One that has nothing for them is a gap.
 */
MUST_USE bool supplied_open(struct supplied *s, struct evidence *ev, uint64_t memory_bytes,
			    struct err *e);

/* The file with that build ID and any of that content; NULL if there is none. */
const struct supplied_file *supplied_find(struct supplied *s, const char *build_id,
					  uint8_t content);
/* The file that a .gnu_debuglink names, for a binary that has no build ID. */
const struct supplied_file *supplied_find_linked(struct supplied *s,
						 const struct debug_links *links);
/* Completes `files`, for a caller that goes through all of them. */
void supplied_walk(struct supplied *s);

/* Its descriptor is the caller's; all zeros if it cannot be opened. */
struct examined_file supplied_file_open(const struct supplied_file *f);
