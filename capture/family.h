/* Which process is whose child. */
#pragma once

#include "capture/process.h"

struct family_link {
	uint64_t parent;
	pid_t child;
};

struct family {
	VEC(struct family_link) links; /* in the order of their parents */
	bool was_listed;
};

void family_release(struct family *f);
/* Adds the process's children. The host's processes are listed once, on the first call. */
MUST_USE bool family_add_children(struct family *f, pid_t parent, struct ids *out, struct err *e);
/* The process and all that descend from it, each before its children. Ours are left out. */
MUST_USE bool family_list_tree(pid_t root, struct ids *out, struct err *e);
