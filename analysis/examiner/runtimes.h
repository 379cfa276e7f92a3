/* Asking the examiner which runtime a process has, and for that runtime's tasks. */
#pragma once

#include "analysis/examiner/frames.h"
#include "bundle/elf/notes.h"

/* The spans point into `answer`. `name` is empty if the process has no runtime that we know. */
struct found_runtime {
	struct buf answer;
	struct span gaps; /* a line for each */
	enum language language;
	struct span name, version, program_version;
	uint32_t gil_holder_tid;
	struct heap_counters heap;
};

void found_runtime_release(struct found_runtime *found);
/* From here on, the stacks of the loaded process have the frames of its runtimes. */
MUST_USE bool examiner_open_runtime(struct examiner *x, const struct core_notes *notes,
				    struct budget *budget, struct found_runtime *out,
				    struct err *e);

struct task_stack {
	struct span frames; /* for answer_take_stack_frame */
	bool is_cut;
};

struct task_entry {
	uint64_t id, count;
	uint32_t tid;
	uint8_t switches;
	struct span state;
	struct stack_wait wait;
	struct stack_frame creator;
	bool is_whole;
	uint32_t stack; /* its place in `stacks` */
};

/* The spans point into `answer`. */
struct found_tasks {
	struct buf answer;
	struct span gaps;
	VEC(struct task_entry) tasks;
	VEC(struct task_stack) stacks;
};

void found_tasks_release(struct found_tasks *found);
/* The examiner stops in good time before the deadline, and gives those that it has by then. */
MUST_USE bool examiner_list_tasks(struct examiner *x, struct budget *budget,
				  struct found_tasks *out, struct err *e);
