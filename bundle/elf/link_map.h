/* The loader's list of objects, which has the names under which debuggers look for them. */
#pragma once

#include "bundle/elf/header.h"

enum { LINK_MAP_MAX = 8192 };

struct link_visitor {
	/* `dynamic` is an address inside the object. Returning false ends the walk. */
	bool (*visit)(void *context, uint64_t dynamic, const char *name);
	void *context;
};

/*
 * Walks the list that the program mapped at `start` leads to, as far as `memory` has it.
 * It reads whatever a debugger will. Returns whether there was a list.
 */
bool link_map_walk(struct reader memory, uint64_t start, struct link_visitor visitor);
