/* A Go program's file: its version, and where its linker has put the runtime's tables. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

struct go_range {
	uint64_t start, end;
};

static inline bool go_range_has(struct go_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* All addresses are the process's. */
struct go_binary {
	struct subject *subject;
	struct subject_module *module;
	unsigned minor; /* 21 for Go 1.21 */
	/* From the runtime's moduledata: */
	uint64_t function_names, units, file_names, pc_values, functions, function_index;
	uint64_t function_count, function_data;
	struct go_range text, data, bss, types;
};

/* Whether Go's linker has made the module. */
bool go_is_module(struct subject_module *module);
/* Sets the version, if the file has one. On failure a gap says why. */
MUST_USE bool go_binary_read(struct subject *s, struct subject_module *module,
			     struct runtime_identity *identity, struct go_binary *out);

/*
 * The file's bytes from `address` to the end of its segment. They cost no page, but the pointers
 * in them are not relocated.
 */
struct span go_binary_bytes(const struct go_binary *b, uint64_t address);
struct span go_binary_range(const struct go_binary *b, struct go_range range);
/* What "go version -m" prints: the main package and the modules, a line each. */
struct span go_binary_modules(const struct go_binary *b);

/* An unsigned number of 7 bits a byte, as all of Go's tables have them. */
uint32_t go_take_varint(struct cursor *c);
/* The bytes in a step of its tables by pc. */
uint64_t go_pc_unit(const struct go_binary *b);
