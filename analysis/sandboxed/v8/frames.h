/* Unwinding through V8's frames, which are chained by the frame pointer. */
#pragma once

#include "analysis/sandboxed/v8/code.h"

/* What is kept from one frame of a walk to the next. */
struct v8_walk {
	struct v8_code *code;
	/* The thread was stopped in V8's code, and has had no frame of JavaScript since. */
	bool is_running;
	/* The interpreter's registers at that moment. They may have been in other use. */
	uint64_t bytecode, bytecode_offset;
};

/* As `step` of a `struct runtime_reader`. */
enum step_result v8_step(struct v8_walk *v, struct walk *w);
