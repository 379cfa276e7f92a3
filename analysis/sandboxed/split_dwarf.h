/*
 * Split DWARF. The binary has a skeleton of each unit, with its lines and addresses. The unit's
 * functions are in a .dwo file, or in a .dwp package of many. libdw would open those by name.
 */
#pragma once

#include "analysis/sandboxed/debug_info.h"

struct split_file {
	Elf *elf;
	struct debug_info sections;
};

struct split_files {
	VEC(struct split_file) files;
	uint64_t unit_id; /* of the unit that is open */
	struct debug_info unit;
};

void split_files_release(struct split_files *s);
/* The ELF files must outlive `s`. */
void split_files_read(struct split_files *s, struct elf_files *files, uint64_t expanded_max);

bool unit_is_skeleton(Dwarf_Die *unit);
/* The unit that `skeleton`, of `binary`, stands for. It is valid until the next call. */
MUST_USE bool split_files_find_unit(struct split_files *s, const struct debug_info *binary,
				    Dwarf_Die *skeleton, Dwarf_Die *out);

/* The answer to ASK_SPLIT_UNITS. `elf` may be NULL. */
void split_answer_units(Elf *elf, struct buf *answer);
