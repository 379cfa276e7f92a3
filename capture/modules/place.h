/* Matching a module's program headers with the memory map. */
#pragma once

#include "bundle/elf/layout.h"
#include "capture/modules/modules.h"

/* An object as it might have been loaded. */
struct placement {
	const struct elf_layout *layout;
	uint64_t start;	     /* where the start of its file lies in memory */
	uint64_t file_start; /* where it begins in the mapped file */
};

static inline uint64_t placement_address(struct placement p, const struct segment *s)
{
	return p.start + (s->address - p.layout->link_address);
}

/* A mapping that has a segment of the object from the right place of some file; or NULL. */
const struct mapping *placement_find_file(struct placement p, const struct mappings *all);

/*
 * Sets the module's addresses, if its segments agree with the map and one of them is executable. A
 * segment may have been moved to memory of the process's own, as to huge pages. `m` has its file.
 */
bool module_place(struct module *m, struct placement p, const struct mappings *all);

/*
 * For a file that no header in memory vouches for: whether each segment is as long as its mappings,
 * and the dynamic segment is the same, as far as `memory` has it.
 */
bool placement_matches_closely(struct placement p, const struct module *m,
			       const struct mappings *all, struct reader file,
			       struct reader memory);
