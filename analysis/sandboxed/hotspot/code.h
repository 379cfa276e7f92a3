/* The JVM's code cache: its interpreter, its stubs, and the methods that it has compiled. */
#pragma once

#include "analysis/sandboxed/hotspot/methods.h"

enum { JVM_CODE_HEAPS_MAX = 8 };

struct jvm_code_heap {
	uint64_t start, end, segment_map;
	uint32_t segment_shift;
};

enum jvm_code_kind {
	JVM_NO_CODE, /* that part of the cache is free, or could not be read */
	JVM_INTERPRETED,
	JVM_COMPILED,
	JVM_NATIVE_WRAPPER, /* the compiled code that calls a native method */
	JVM_ADAPTER,	    /* it moves the arguments between the interpreter and compiled code */
	JVM_STUB,
};

/* All that a walk needs to know of one pc, which is worked out once. */
struct jvm_site {
	enum jvm_code_kind kind;
	uint64_t frame_size;	    /* with the return address; 0 if it is not known */
	uint64_t entry, loop_entry; /* where compiled code begins to make its frame */
	/* If the frame is to be deoptimised, the pc is a stand-in, and the true one is there. */
	bool is_stand_in;
	uint64_t true_pc_offset;
	/* The compiler has recorded this very pc. If not, the calls are those of the next. */
	bool is_recorded;
	size_t first_call, call_count; /* in `calls`, innermost first */
};

struct jvm_code {
	struct jvm_methods *methods;
	struct jvm_code_heap heaps[JVM_CODE_HEAPS_MAX];
	struct code_range interpreter;
	uint64_t call_stub_return; /* where Java returns to the JVM's own code */
	struct index by_pc;
	VEC(struct jvm_site) sites;
	VEC(uint32_t) calls; /* places */
};

void jvm_code_release(struct jvm_code *code);
/* Borrows `methods`. */
MUST_USE bool jvm_code_open(struct jvm_code *code, struct jvm_methods *methods);

bool jvm_is_in_code_cache(const struct jvm_code *code, uint64_t pc);
struct jvm_site jvm_site_at(struct jvm_code *code, uint64_t pc);
