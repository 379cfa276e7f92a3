/* Reading the ELF files of a tarball, a zip file or a package, through libarchive in the sandbox.
 */
#pragma once

#include "analysis/examiner/examiner.h"

struct member_visitor {
	/* `file` is a copy in memory, which the visitor may take. */
	bool (*visit)(void *context, const char *name, struct examined_file *file, struct err *e);
	void *context;
	uint64_t member_max_bytes; /* a larger one is an error */
};

/* Visits each ELF file, also those in the data of a Debian package. `fd` is borrowed. */
MUST_USE bool archive_visit(int fd, struct member_visitor visitor, struct err *e);
