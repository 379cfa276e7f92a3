/* The memory map of a process, and the kernel's rules on which of it a core holds. */
#pragma once

#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"
#include "bundle/evidence/evidence.h"
#include "capture/process.h"

enum { MAPPINGS_MAX = 1 << 20 };

enum mapping_flag {
	MAPPING_SHARED = 1 << 0,
	MAPPING_DELETED = 1 << 1,
	MAPPING_DONT_DUMP = 1 << 2,
	MAPPING_DEVICE = 1 << 3,
	MAPPING_HUGETLB = 1 << 4,
	MAPPING_NOT_INHERITED = 1 << 5, /* a fork lacks it, or has it wiped */
	MAPPING_USERFAULT = 1 << 6,
	MAPPING_KEYED = 1 << 7,	       /* by a protection key */
	MAPPING_SHARES_PAGES = 1 << 8, /* with another process, or with swap */
	MAPPING_WRITTEN = 1 << 9,      /* it has pages of its own */
	MAPPING_DROPPABLE = 1 << 10,   /* the kernel may discard its pages */
	/* What a core does not tell: */
	MAPPING_ACCESS_GUESSED = 1 << 11,
	MAPPING_FILE_GUESSED = 1 << 12,
	MAPPING_DUMPED = 1 << 13, /* whole, by the kernel, whatever the other flags suggest */
	/* What we have done with it: */
	MAPPING_COPIED = 1 << 14,	 /* it is read from a page copy, and not from the process */
	MAPPING_PARTLY_HIDDEN = 1 << 15, /* that copy has only the pages that were mapped in */
};

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	uint64_t resident_bytes; /* with those in swap */
	uint64_t swap_bytes;
	uint32_t access; /* PF_R, PF_W, PF_X */
	uint32_t flags;
	char *path; /* as the process sees it, without " (deleted)"; or "[heap]", or empty */
};

struct mappings {
	struct mapping *items; /* in address order */
	size_t len, capacity;
	uint64_t swap_bytes;	/* of all of them */
	uint64_t filter;	/* its coredump_filter */
	bool is_brief;		/* it is from maps, which has no sizes and few flags */
	struct buf maps, smaps; /* the text; of smaps, only while it is small */
};

void mappings_release(struct mappings *m);

/* Replaces `m` with the map of the process whose folder in /proc is `dir`. */
MUST_USE bool mappings_read(struct mappings *m, int dir, struct err *e);
/* Likewise, without the walk of all its page tables that smaps takes. */
MUST_USE bool mappings_read_brief(struct mappings *m, int dir, struct err *e);
/* Gives a brief map the flags that make its core the one that the kernel has laid out. */
void mappings_adopt_layout(struct mappings *m, const struct core_layout *layout);
/* Adds whole lines of smaps. */
MUST_USE bool mappings_parse(struct mappings *m, struct span lines, struct err *e);
/* Makes as much of a map as a core tells. */
MUST_USE bool mappings_of_core(struct mappings *m, const struct core_layout *layout,
			       const struct core_notes *notes, struct reader memory, struct err *e);

const struct mapping *mappings_find(const struct mappings *m, uint64_t address);
const struct mapping *mappings_find_vdso(const struct mappings *m);
/* The mapping that a segment of the process's core is of, or NULL. */
const struct mapping *mappings_find_segment(const struct mappings *m, const struct segment *s);
void mappings_forget_copies(struct mappings *m);
/* Attaches the text, and sets `process.memory.by_name`. */
void mappings_describe(const struct mappings *m, struct evidence *ev);

static inline uint64_t mapping_size(const struct mapping *m)
{
	return m->end - m->start;
}

/* Whether a page that is absent from it is zeros. */
bool mapping_is_anonymous(const struct mapping *m);
/* Whether it is of a device, or of a kernel object that is no file, as far as its name tells. */
bool mapping_is_of_device(const struct mapping *m);
/* Whether it is the ring of an io_uring, or of the older asynchronous I/O. */
bool mapping_is_io_ring(const struct mapping *m);
/* How much of it, from its start, a core holds. */
uint64_t mapping_dump_size(const struct mapping *m, uint64_t filter);
/* Whether that is its first page, on the guess that it is an ELF file. */
bool mapping_dumps_header_only(const struct mapping *m, uint64_t filter);
/* Whether a core under this filter holds the stacks and the heap. */
bool filter_keeps_stacks(uint64_t filter);
/* About how many bytes of real pages a core would hold. */
uint64_t mappings_estimate(const struct mappings *m);
