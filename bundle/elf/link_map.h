/* The loader's list of objects, which has the names under which debuggers look for them. */
#pragma once

#include "bundle/elf/header.h"

enum { LINK_MAP_MAX = 1 << 16 };

struct link_entry {
	uint64_t bias;	  /* what the loader has added to the object's addresses */
	uint64_t dynamic; /* an address inside the object */
	const char *name; /* empty for the program, which comes first, under most loaders */
};

struct link_visitor {
	/* Returning false ends the walk. */
	bool (*visit)(void *context, struct link_entry entry);
	void *context;
};

/*
 * Walks the list that the dynamic segment at `dynamic` leads to, as far as `memory` has it. It
 * reads whatever a debugger will. Returns whether there was a list.
 */
bool link_map_walk(struct reader memory, size_t word, uint64_t dynamic,
		   struct link_visitor visitor);
