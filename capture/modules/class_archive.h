/* A JVM maps the JDK's own classes from an archive. A core leaves out what it has not written to.
 */
#pragma once

#include "capture/modules/modules.h"

enum { CLASS_ARCHIVES_MAX = 4 };

struct class_archives {
	struct class_archive {
		uint64_t inode; /* 0 until we have tried to open one */
		struct helper_file file;
	} tried[CLASS_ARCHIVES_MAX];
};

void class_archives_release(struct class_archives *all);
/* Reads the process's memory from the file, if such an archive is mapped there and unchanged. */
MUST_USE bool class_archives_read(struct class_archives *all, struct modules *modules,
				  uint64_t address, uint8_t *into, size_t len, struct err *e);
