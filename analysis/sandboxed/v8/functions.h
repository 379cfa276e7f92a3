/* A function's name and file, and the line of a position in its script. */
#pragma once

#include "analysis/sandboxed/v8/objects.h"

/* A position is a count of characters from the start of a script. This is none. */
enum { V8_NO_POSITION = -1 };

/* V8 finds a script's lines only on demand, so we count them, as far as is needed. */
struct v8_script {
	uint64_t counted;
	bool follows_return; /* the last character was a carriage return */
	VEC(uint64_t) line_starts;
};

struct v8_functions {
	const struct v8_build *build;
	struct index by_position, by_source;
	VEC(uint32_t) places;
	VEC(struct v8_script) scripts;
	uint64_t counted; /* in all scripts */
};

void v8_functions_release(struct v8_functions *all);

/* The SharedFunctionInfo of a JSFunction, which all its closures share; 0 if it is no function. */
uint64_t v8_shared_of(const struct v8_build *b, uint64_t function);
/* False for one of V8's own, which has no source. */
bool v8_has_script(const struct v8_build *b, uint64_t shared);
/* NO_PLACE if it cannot be read. */
uint32_t v8_place_of(struct v8_functions *all, uint64_t shared, int32_t position);
