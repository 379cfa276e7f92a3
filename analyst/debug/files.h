/*
 * Laying out, beside an extracted bundle, the files that a debugger would not find by itself. They
 * go in a folder of their own, under names that are safe in a debugger's commands.
 */
#pragma once

#include "analyst/debug/core_notes.h"
#include "analyst/debug/scratch.h"
#include "analyst/symbols/supplied.h"

#define FOUND_FOLDER "found"

/* A module that the debugger must be told of. */
struct extra_module {
	const char *path;
	uint64_t bias;
};

/* The paths are absolute, and belong to the evidence. */
struct debugger_files {
	const char *program; /* NULL if we lack it */
	struct program_place program_place;
	LIST(struct extra_module) extras;
};

MUST_USE bool debugger_files_lay_out(const struct scratch *scratch, struct supplied *supplied,
				     struct evidence *ev, struct debugger_files *out,
				     struct err *e);

/* Whether a debugger's command can have the path as it is. */
bool path_is_plain(const char *path);
