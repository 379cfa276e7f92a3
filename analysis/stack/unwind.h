/* The stacks of a process's threads, by libdw, in the sandbox. */
#pragma once

#include "analysis/confined.h"
#include "bundle/elf/notes.h"

enum { STACK_FRAMES_MAX = 256 };

struct unwind_module {
	uint64_t start, end;
	struct elf_source file;
};

/* The child gets a copy of our memory, so this may point to anything. */
struct unwind_input {
	const struct arch *arch;
	const struct core_thread *threads;
	size_t thread_count;
	VEC(struct unwind_module) modules;
	struct reader memory;
	/* If set, each thread is a sample, and this has its stack from its pointer up. */
	const struct span *sampled_stacks;
	bool (*is_code)(const void *context, uint64_t address);
	const void *context;
};

enum frame_flag {
	FRAME_EXACT = 1 << 0,	    /* the pc is not a return address */
	FRAME_INTERRUPTED = 1 << 1, /* by a signal: the frames before it are the handler's */
	FRAME_AFTER_GAP = 1 << 2,   /* frames are missing before it */
};

struct stack_frame {
	uint64_t pc;
	uint32_t flags;
	/* If above 0, this and the frames after it, so many in all, occur so many times. */
	uint32_t cycle_len, cycle_count;
	char *function; /* or NULL */
};

/* A fault whose handler was still running. */
struct handled_fault {
	uint32_t signal; /* 0 if there is none */
	uint32_t has_address;
	uint64_t address, pc, sp;
};

struct stack {
	VEC(struct stack_frame) frames;
	bool is_cut; /* it ends before the thread's first function */
	struct handled_fault fault;
};

struct stacks {
	struct stack *items;
	size_t len, capacity;
};

void stacks_release(struct stacks *s);

/*
 * Gives a stack for each thread, in order. After a failure, those that were not reached have
 * only their pc. Nothing in them is to be trusted more than the process.
 */
MUST_USE bool unwind_threads(const struct unwind_input *input, uint64_t deadline,
			     struct stacks *out, struct err *e);

/* The child's side: a message for each thread. */
void unwind_serve(int socket, void *input);
