/* Source lines and inlined functions, from DWARF, in the sandbox. */
#pragma once

#include "analysis/confined.h"
#include "base/data/json.h"

struct line_files {
	struct elf_source binary, debug, shared_debug;
};

/*
 * `offsets` is an array of distances from the start of the module. The answer has, for each, an
 * array of the functions there, innermost first, with what is known of `function`, `file`, `line`.
 */
MUST_USE bool lines_look_up(const struct line_files *files, const json_t *offsets, json_t **out,
			    struct err *e);
