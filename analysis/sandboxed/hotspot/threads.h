/* The JVM's threads: their names, their states, and the locks that they wait for. */
#pragma once

#include "analysis/sandboxed/hotspot/objects.h"

struct jvm_thread {
	uint64_t tid;
	uint64_t address; /* of its JavaThread */
	uint64_t object;  /* its java.lang.Thread; or 0 */
	uint64_t owner_id;
	struct code_range stack;
};

struct jvm_threads {
	struct jvm_heap *heap;
	VEC(struct jvm_thread) all; /* in the order of their ids */
	struct index by_monitor;
	VEC(uint32_t) holders;
};

void jvm_threads_release(struct jvm_threads *t);
/* Borrows `heap`. What cannot be read is a gap. */
void jvm_threads_read(struct jvm_threads *t, struct jvm_heap *heap);

/* NULL for a thread that never runs Java, such as one of the garbage collector's. */
const struct jvm_thread *jvm_thread_of_tid(const struct jvm_threads *t, uint64_t tid);
/* Sets the walk's name, state and wait. */
void jvm_describe_thread(struct jvm_threads *t, const struct jvm_thread *thread, struct walk *w);
