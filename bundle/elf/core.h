/* Where the notes and the memory lie in an ELF core. Faults are ENOEXEC. */
#pragma once

#include "bundle/elf/arch.h"
#include "bundle/elf/header.h"

#define CORE_SEGMENTS_MAX (UINT64_C(1) << 21)
#define CORE_NOTES_MAX (512 * MIB)

struct core_layout {
	const struct arch *arch;
	struct segment notes;
	struct segments loads; /* in address order, which need not be that of the file */
	uint64_t size;	       /* what the headers say that the file has */
	/* A core of 65,535 segments or more ends in a section header that counts them. */
	uint64_t trailer_at;
	struct buf trailer;
};

void core_layout_release(struct core_layout *l);

/* Reads the headers only, and in ascending order, so `file` may be the start of a stream. */
MUST_USE bool core_read_layout(struct reader file, struct core_layout *out, struct err *e);

/*
 * Lays out a new core as the kernel does. `l` has its `arch`, and `loads` that lack only their
 * offsets. `head` receives all that comes before the first of them.
 */
MUST_USE bool core_make_layout(struct core_layout *l, struct span notes, struct buf *head,
			       struct err *e);

/* A core as the address space that it shows. It borrows both. */
struct core_memory {
	const struct core_layout *layout;
	struct reader file;
};

struct reader core_memory_reader(struct core_memory *m);
