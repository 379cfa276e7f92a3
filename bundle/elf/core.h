/* Where the notes and the memory lie in an ELF core. Faults are ENOEXEC. */
#pragma once

#include "bundle/elf/arch.h"
#include "bundle/elf/header.h"

#define CORE_SEGMENTS_MAX (UINT64_C(1) << 21)
#define CORE_NOTES_MAX (512 * MIB)

struct core_layout {
	const struct arch *arch;
	struct segment notes;
	size_t notes_place;    /* among the program headers */
	struct segments loads; /* in address order, which need not be that of the file */
	uint64_t size;	       /* of the file, according to its headers */
	/* A core of 65,535 segments or more ends in a section header that counts them. */
	uint64_t trailer_at;
	bool has_other_content; /* than its notes and its pages, such as the tags of arm64's MTE */
	struct buf trailer;
};

void core_layout_release(struct core_layout *l);

/* Reads the headers only, and in ascending order, so `file` may be the start of a stream. */
MUST_USE bool core_read_layout(struct reader file, struct core_layout *out, struct err *e);

/*
 * Lays out a new core as the kernel does. The caller sets `arch` and `loads` in `l`, except for the
 * loads' offsets. `head` receives all the bytes that come before the first load.
 */
MUST_USE bool core_make_layout(struct core_layout *l, struct span notes, struct buf *head,
			       struct err *e);

/* The address space that a core holds. Both members are borrowed. */
struct core_memory {
	const struct core_layout *layout;
	struct reader file;
};

struct reader core_memory_reader(struct core_memory *m);
