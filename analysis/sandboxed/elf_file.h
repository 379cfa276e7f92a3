/* The files that the examiner is given, as libelf sees them. */
#pragma once

#include <gelf.h>

#include "base/data/buf.h"
#include "base/data/vec.h"

struct elf_file {
	int fd; /* 0 if the file is absent */
	uint64_t start, size;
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
/* Adds the file of a MESSAGE_FILE. Takes `fd`. */
MUST_USE bool elf_files_add(struct elf_files *files, int fd, struct cursor message);
/* The `n`th file, opened; NULL if there is none. */
Elf *elf_files_at(struct elf_files *files, size_t n);

/*
 * NULL if there is no such section, or its content is in another file. Of several it gives the
 * last, since gcc puts those of type units first.
 */
Elf_Scn *elf_find_section(Elf *elf, const char *name);
/* `section` may be NULL. */
struct span section_bytes(Elf_Scn *section);
/* The file's bytes from `address` to the end of its segment, if that has all of `flags`. */
struct span elf_bytes_at(Elf *elf, uint64_t address, uint32_t flags);

/* Returns false to end the search. `name` lasts as long as the file is open. */
typedef bool symbol_visitor(void *context, const char *name, const GElf_Sym *symbol);
/* Visits the defined symbols of .dynsym and .symtab. `elf` may be NULL. */
void elf_visit_symbols(Elf *elf, symbol_visitor *visit, void *context);
/* The symbol's value; 0 if the file does not define it. */
uint64_t elf_find_symbol(Elf *elf, struct span name);

static inline size_t elf_word(Elf *elf)
{
	return gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
}

/* The address at which the start of the file is meant to be loaded. */
uint64_t elf_link_address(Elf *elf);
/* Adds a symbol's name as people read it: demangled, and without a version or a hash. */
void symbol_add_name(struct buf *out, const char *symbol);
