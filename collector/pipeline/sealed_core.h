/* Reading back the core of a memory part that has just been written, with that part's own key. */
#pragma once

#include "base/data/read_cache.h"
#include "bundle/writer.h"

/* It points into itself, so it must not be moved once open. */
struct sealed_core {
	struct bundle_writer *writer; /* its latest part is the memory part */
	bool was_opened;
	struct err failure; /* its code is 0 if the core is open */
	struct part part;
	struct part_file file;
	struct read_cache cache;
};

void sealed_core_release(struct sealed_core *s);

/* The core as a file. The first read opens the part, which takes the writer's key for it. */
struct reader sealed_core_reader(struct sealed_core *s, struct bundle_writer *writer);
