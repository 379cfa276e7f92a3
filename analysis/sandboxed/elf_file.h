/* The files that the examiner is given, as libelf sees them. */
#pragma once

#include <gelf.h>

#include "base/data/buf.h"

struct elf_file {
	int fd; /* 0 if the file is absent */
	uint64_t size;
	void *image;
	Elf *elf;
};

struct elf_files {
	struct elf_file *items;
	size_t len, capacity;
};

void elf_files_release(struct elf_files *files);

/* Maps the file, the first time. NULL if it is absent, or no ELF file. */
Elf *elf_file_open(struct elf_file *f);
/* Maps the file, for a caller that takes over the handle. */
Elf *elf_file_take(struct elf_file *f);

/* The address at which the start of the file is meant to be loaded. */
uint64_t elf_link_address(Elf *elf);
/* Adds a symbol's name as people read it: demangled, and without a version. */
void symbol_add_name(struct buf *out, const char *symbol);
