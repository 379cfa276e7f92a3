/* Where an executable or a library asks to be put in memory, by its program headers. */
#pragma once

#include "bundle/elf/header.h"

struct elf_layout {
	struct elf_header header;
	struct segments segments;
	/* The address at which the start of the file is meant to lie. Offsets count from there. */
	uint64_t link_address;
};

void elf_layout_release(struct elf_layout *l);

/* A file that has no segment to load is ENOEXEC. */
MUST_USE bool elf_layout_read(struct reader file, struct elf_layout *out, struct err *e);

static inline bool segment_is_loaded(const struct segment *s)
{
	return s->type == PT_LOAD && s->stored > 0;
}

/* How far from the start of the object this offset of its file lies in memory; false if nowhere. */
MUST_USE bool elf_layout_locate(const struct elf_layout *l, uint64_t file_offset, uint64_t *out);
/* How far from the start of the object the last page that comes from its file ends. */
uint64_t elf_layout_extent(const struct elf_layout *l);
/* The length of the ELF file, for one that lies inside another file. */
uint64_t elf_layout_file_size(const struct elf_layout *l);
