/* The image of a process: its threads, map and modules, and the pages that we have saved of it. */
#pragma once

#include "capture/modules/class_archive.h"
#include "capture/modules/open.h"
#include "collector/hold/hold.h"

/* It points into itself, so it must not be moved. */
struct image {
	const struct arch *arch; /* NULL until there are notes */
	struct core_notes notes;
	struct mappings mappings;
	struct saved_pages saved;
	bool has_stacks;	    /* `saved` has them, and they are all of one instant */
	bool has_first_stacks_only; /* the others are only in the whole core */
	/* What a runtime's frames need beyond `saved`. It is of the heap, and goes into no core. */
	struct saved_pages followed;
	struct modules modules;
	struct class_archives class_archives;
};

void image_release(struct image *i);

/* Parses the notes of a core, which the caller has put in `notes.bytes`. */
MUST_USE bool image_parse_notes(struct image *i, const struct arch *arch, struct err *e);
/* Makes the notes, except the list of files, from the registers of a hold. `ev` has the survey. */
MUST_USE bool image_make_notes(struct image *i, const struct hold_method *held,
			       const struct process *p, const struct evidence *ev, struct err *e);
/* Completes those notes, once the map is final. */
MUST_USE bool image_add_file_note(struct image *i, struct err *e);

/* Whether the map has the pc and the stack pointer of every thread. */
bool image_maps_all_threads(const struct image *i);
/*
 * Makes `memory` the source of the saved pages, and saves the stacks, the locks that threads wait
 * for, and small data. Sets `has_stacks` if `hold`, which may be NULL, lasted for the stacks.
 */
void image_save_stacks(struct image *i, struct reader memory, const struct hold *hold);
/* Saves the stacks that `has_first_stacks_only` has left out, while there is a source. */
void image_save_other_stacks(struct image *i);
/* Lists the modules, through the source of the saved pages. */
void image_find_modules(struct image *i, struct span auxv, size_t word, struct evidence *ev);

/* Takes handles on the modules' files. `dir` is the process's /proc folder, or its clone's. */
void image_pin_modules(struct image *i, const struct process *p, int dir, struct evidence *ev);

/* Where to look for the files that a core names, when there is no process to ask. */
struct core_origin {
	const char *sysroot, *exe; /* NULL for "/", and for where the core says */
	bool has_owner;		   /* otherwise they are read as the user that the core names */
	struct credentials owner;
};

void image_locate_modules(struct image *i, const struct core_origin *origin, struct evidence *ev);
