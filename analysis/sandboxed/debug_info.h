/*
 * A libdw handle on chosen debug sections. libdw would decompress every section of a file, and
 * older versions know neither zstd nor DWARF packages. So we find the sections, and show libdw an
 * ELF file that has those alone.
 */
#pragma once

#include <elfutils/libdw.h>

#include "analysis/sandboxed/elf_file.h"

enum { DEBUG_SECTIONS_MAX = 12 };

struct debug_section {
	const char *name; /* without ".debug_" */
	struct span bytes;
};

struct debug_info {
	Dwarf *dwarf; /* NULL until it is open */
	struct debug_section sections[DEBUG_SECTIONS_MAX];
	size_t count;
	uint64_t expanded_bytes;
	VEC(void *) buffers;
	struct buf image;
	Elf *elf;
};

void debug_info_release(struct debug_info *d);

/* The section ".debug_NAME" or ".zdebug_NAME"; or NULL. */
Elf_Scn *debug_section_find(Elf *elf, const char *name);
/*
 * Adds those of the named sections that the file has, decompressed. `names` ends in NULL. False if
 * they would expand to more than `expanded_max`. The file must outlive `d`.
 */
MUST_USE bool debug_info_read(struct debug_info *d, Elf *elf, const char *const *names,
			      uint64_t expanded_max);
void debug_info_add(struct debug_info *d, const char *name, struct span bytes);
/* Empty if it was not added. */
struct span debug_info_section(const struct debug_info *d, const char *name);
/* Sets and returns `dwarf`, for the processor of `like`. */
Dwarf *debug_info_open(struct debug_info *d, Elf *like);

/* Reads and opens all that functions and lines need. `elf` may be NULL. */
Dwarf *debug_info_open_units(struct debug_info *d, Elf *elf, uint64_t expanded_max);
