/* The machine code that V8 has compiled from JavaScript. */
#pragma once

#include "analysis/sandboxed/v8/positions.h"

/* All that a walk needs to know of one pc, which is worked out once. */
struct v8_site {
	bool is_v8;	 /* V8 has made the code, at run time or when it was built */
	uint64_t entry;	 /* of a function's compiled code; 0 if the pc is in none */
	uint64_t shared; /* that function, if it is optimised */
	/* If it is baseline code: */
	uint64_t bytecode;
	int32_t position;
	/* If it is optimised, the calls in `calls`, innermost first. None if they are not known. */
	size_t first_call, call_count;
};

struct v8_code {
	struct v8_functions *functions;
	struct index by_address;
	VEC(struct v8_site) sites;
	VEC(uint32_t) calls; /* places */
};

void v8_code_release(struct v8_code *code);

/* `instruction` is any address in one. */
struct v8_site v8_site_at(struct v8_code *code, uint64_t instruction);
/* The position of the bytecode at that offset in its array. */
int32_t v8_bytecode_position(const struct v8_build *b, uint64_t bytecode, int64_t offset);
