/* The three parts of a bundle, in the order in which a capture writes them. */
#pragma once

#include "base/macros.h"

enum part_id { PART_MEMORY, PART_BINARIES, PART_TRIAGE, PART_COUNT };

#define PART_SUFFIX ".tar.zst.age"
#define BLOCKS_SUFFIX ".blocks"
#define ORIGINAL_BLOCKS_SUFFIX ".original-blocks"
#define INDEX_SUFFIX ".index"

static inline const char *part_name(enum part_id id)
{
	return id == PART_MEMORY ? "memory" : id == PART_BINARIES ? "binaries" : "triage";
}
