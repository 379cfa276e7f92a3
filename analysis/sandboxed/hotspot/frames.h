/* Unwinding through interpreted and compiled Java, and the JVM's stubs. */
#pragma once

#include "analysis/sandboxed/hotspot/code.h"

/* What is kept from one frame of a walk to the next. */
struct jvm_walk {
	struct jvm_code *code;
	/* Where the JVM has noted the next Java frame, on leaving it for its own code; or 0. */
	uint64_t anchor;
	/* The next frame is at a call that the JVM itself could walk from. */
	bool is_at_safepoint;
};

/* As `step` and `resume` of a `struct runtime_reader`. */
enum step_result jvm_step(struct jvm_walk *j, struct walk *w);
bool jvm_resume(struct jvm_walk *j, struct walk *w);
