/*
 * What the reader of one language's runtime provides. Any function may be NULL.
 *
 * Trust:   the memory is hostile, and any thread may have been stopped in mid-update. Bound each
 *          loop and length, and check each pointer's type. Give no line, or end the stack, sooner
 *          than give a wrong one.
 * Privacy: all but an exception's message goes to triage readers. It may hold the names of
 *          functions, files, types and threads, and never a value.
 */
#pragma once

#include "analysis/sandboxed/heap/census.h"
#include "analysis/sandboxed/runtime/tasks.h"
#include "bundle/elf/build_id.h"

enum { MESSAGE_LEN_MAX = 4096 };

struct runtime_identity {
	char version[32]; /* empty if it is not known */
	struct version program_version;
	uint32_t gil_holder_tid; /* 0 if there is none */
	struct heap_counters heap;
};

/* An exception or a panic that is ending the process. Any member may be empty. */
struct thrown {
	struct buf type, message;
	uint32_t place; /* where it was raised */
	uint32_t column;
	uint64_t task_id;
	bool place_is_heuristic, message_is_heuristic;
};

struct runtime_reader {
	enum language language;
	const char *name;
	/*
	 * Returns whether the subject has this runtime, and must be quick to say no. It sets
	 * `is_standard` on the runtime's modules. `*state` is for the functions below. If that
	 * stays NULL, as for an unknown version, a gap says why, and none of them is called.
	 */
	bool (*open)(struct subject *s, struct runtime_identity *identity, void **state);
	void (*close)(void *state);
	/* A walk is about to begin. There is one at a time. */
	void (*begin)(void *state, const struct walk *w);
	/*
	 * Comes first for each frame. If the pc is in code that the runtime describes, this adds
	 * the frames there and moves to their caller. Otherwise it changes nothing, and is
	 * STEP_UNKNOWN.
	 */
	enum step_result (*step)(void *state, struct walk *w);
	/*
	 * The stack cannot be followed further. This may move to an outer frame that the runtime
	 * has recorded, and returns whether it did. The next frame is marked as following a gap.
	 */
	bool (*resume)(void *state, struct walk *w);
	/* After the walk, adds the frames that are not on the stack, and describes the thread. */
	void (*finish)(void *state, struct walk *w);
	void (*list_tasks)(void *state, struct task_list *out);
	/*
	 * Returns whether an exception is ending the process. `w` is the finished walk of the
	 * thread that got the signal. A reader that has no `open` is always asked, with no state.
	 */
	bool (*find_exception)(void *state, const struct walk *w, struct thrown *out);
	/* Hears of each of malloc's blocks, if the runtime keeps objects there. */
	void (*count_block)(void *state, struct census *c, uint64_t address, uint64_t size);
	/* Adds the table of its heap, after any calls of `count_block`. */
	void (*count_heap)(void *state, struct census *c);
};

/* What a reader knows the layouts of. */
enum machines { X86_64_ONLY, X86_64_AND_ARM64 };

/* For another machine this adds a gap. */
static inline bool runtime_check_machine(struct subject *s, const char *name, enum machines known)
{
	const bool is_known = s->arch->machine == EM_X86_64 ||
			      (s->arch->machine == EM_AARCH64 && known == X86_64_AND_ARM64);

	if (!is_known)
		subject_gap(s, "the stacks are native only: we do not read %s on %s", name,
			    s->arch->name);
	return is_known;
}
