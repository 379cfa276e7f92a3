/* From a code object and an instruction in it to a function, file and line. */
#pragma once

#include "analysis/sandboxed/python/build.h"

/* The places that have been worked out. */
struct python_places {
	struct index by_instruction;
	VEC(uint32_t) numbers;
};

void python_places_release(struct python_places *p);
/* `offset` is in bytes, and negative before the first instruction. NO_PLACE if it is no code. */
uint32_t python_place_of(const struct python_build *b, struct python_places *known, uint64_t code,
			 int64_t offset);
