/* The process that is being examined: its modules, where it has code, and its memory. */
#pragma once

#include <elfutils/libdwfl.h>

#include "analysis/sandboxed/elf_file.h"
#include "analysis/sandboxed/pages.h"
#include "base/data/vec.h"

enum { NAMES_CACHED = 4096 };

struct subject_module {
	struct subject *subject;
	struct elf_file *file;
	uint64_t start, end;
	bool is_in_memory; /* it has no file, as the vdso has none */
	struct buf image;
};

struct code_range {
	uint64_t start, end;
};

struct cached_name {
	uint64_t address;
	struct buf name;
};

/* It points into itself, so it must not be moved. */
struct subject {
	const struct arch *arch;
	struct pages pages;
	struct elf_files files;
	VEC(struct subject_module) modules;
	VEC(struct code_range) code; /* in address order */
	Dwfl *dwfl;
	struct cached_name names[NAMES_CACHED];
};

void subject_release(struct subject *s);

/* Replaces the subject with the one of an ASK_LOAD_PROCESS. Takes `files`. */
MUST_USE bool subject_load(struct subject *s, struct elf_files *files, struct cursor question);

bool subject_has_code_at(const struct subject *s, uint64_t address);
/* The function there, valid until the next call; empty if no symbol covers the address. */
struct span subject_name_at(struct subject *s, uint64_t address);
