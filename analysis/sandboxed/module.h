/* A module of the process that is being examined. Its files are asked for when they are first
 * needed. */
#pragma once

#include <elfutils/libdwfl.h>

#include "analysis/sandboxed/mini_debug.h"
#include "analysis/sandboxed/pages.h"
#include "analysis/sandboxed/split_dwarf.h"

/* The symbols of one file. libdwfl also finds those of MiniDebugInfo, and of a file with no
 * sections. */
struct symbol_table {
	bool was_opened;
	Dwfl *dwfl;
	Dwfl_Module *module;
	uint64_t bias;
};

struct constant_segment {
	uint64_t address;
	struct span bytes;
};

/* All that has been read from the files. */
struct module_content {
	bool has_binary, has_debug, has_split, has_eh_frame, has_debug_frame,
		has_units; /* was asked for */
	struct elf_files binary_files, debug_files, split_files;
	struct buf image;
	Elf *image_elf;
	bool has_constants;
	VEC(struct constant_segment) constants;
	Dwarf_CFI *eh_frame;
	struct mini_debug mini;
	struct debug_info debug_frame, units, shared_units;
	struct split_files split;
	struct symbol_table symbols, debug_symbols;
};

struct subject_module {
	struct pages *pages;
	uint32_t number;
	uint64_t start, end;
	bool is_in_memory; /* it has no file, as the vdso has none */
	bool is_program;
	bool is_standard; /* it belongs to a language's runtime, whose reader sets this */
	const char *path; /* as the process sees it */
	uint64_t expanded_max;
	struct module_content *content;
};

/* Closes its files. They are asked for again if need be. */
void subject_module_release(struct subject_module *m);

/* Addresses here are the process's. Each function gives NULL, or nothing, for what is not to be
 * had. */

Elf *module_binary(struct subject_module *m);
/* What the loader has added to the file's addresses. */
uint64_t module_bias(struct subject_module *m);
/* Its bytes from there to the end of a segment that the process cannot have written to. */
struct span module_constants_at(struct subject_module *m, uint64_t address);
/* Where a symbol of the binary lies; 0 if it has none of that name. This is a linear search. */
uint64_t module_symbol_address(struct subject_module *m, const char *name);
/* The rules for unwinding a frame there, which the caller frees. */
Dwarf_Frame *module_unwind_rules(struct subject_module *m, uint64_t address);
/* Its DWARF, from the binary or else from its debug file. */
const struct debug_info *module_units(struct subject_module *m);
/* The full unit for a skeleton, valid until the next call. */
MUST_USE bool module_split_unit(struct subject_module *m, Dwarf_Die *skeleton, Dwarf_Die *out);

struct symbol {
	const char *name; /* NULL if no symbol covers the address */
	uint64_t start;
};

/* From the binary alone, so that it is the same on every host. */
struct symbol module_symbol_at(struct subject_module *m, uint64_t address);
struct symbol module_debug_symbol_at(struct subject_module *m, uint64_t address);
