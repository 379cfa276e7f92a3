/* What the sandboxed children that run libelf and libdw have in common. */
#pragma once

#include <libelf.h>

#include "base/data/buf.h"
#include "base/sys/child.h"

/* An ELF file for a child: an open file of a known size, or bytes. All zeros for none. */
struct elf_source {
	int fd;
	uint64_t size;
	struct span bytes;
};

/* Starts `task` in the sandbox. If it cannot be confined, it does not run. */
MUST_USE bool confined_start(struct child *c, const struct child_task *task, struct err *e);

/* For the child, which leaves everything to its exit. */

Elf *confined_open(const struct elf_source *source);
/* Adds the name as people read it: demangled, without a version. */
void confined_add_name(struct buf *out, const char *symbol);
