/* The records that all little-endian ELF files share, of either class. Faults are ENOEXEC. */
#pragma once

#include <elf.h>

#include "base/data/reader.h"
#include "base/data/vec.h"

struct elf_header {
	size_t word;
	uint16_t type, machine;
	uint64_t entry, segments_at, sections_at;
	uint64_t segment_count, section_count, names_section;
};

struct segment {
	uint32_t type, flags;
	uint64_t offset, address;
	uint64_t stored, size; /* in the file, and in memory */
	uint64_t align;
};

struct segments {
	struct segment *items;
	size_t len, capacity;
};

struct note {
	uint32_t type;
	struct span owner, body;
};

static inline size_t elf_header_size(size_t word)
{
	return word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static inline size_t elf_segment_size(size_t word)
{
	return word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

static inline size_t elf_section_size(size_t word)
{
	return word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

void segments_release(struct segments *s);

bool elf_starts_at(struct reader r, uint64_t offset);
MUST_USE bool elf_read_header(struct reader file, struct elf_header *out, struct err *e);
/* Adds `count` program headers. The caller must have checked `count` against a limit. */
MUST_USE bool elf_read_segments(struct reader file, size_t word, uint64_t at, uint64_t count,
				struct segments *out, struct err *e);
/* The first segment of that type, or NULL. */
const struct segment *segments_find(const struct segments *s, uint32_t type);
/* False at the end of the notes. A note that runs past the end also sets `c->overrun`. */
bool elf_next_note(struct cursor *c, size_t align, struct note *out);

void elf_format_header(struct buf *out, const struct elf_header *h);
void elf_format_segment(struct buf *out, size_t word, const struct segment *s);
void elf_format_note(struct buf *out, const char *owner, uint32_t type, struct span body);
