/* The process that is being examined: its modules, where it has code, and its memory. */
#pragma once

#include "analysis/sandboxed/instruction.h"
#include "analysis/sandboxed/module.h"
#include "analysis/sandboxed/places.h"

enum { NAMES_CACHED = 4096 };

struct code_range {
	uint64_t start, end;
};

struct cached_name {
	uint64_t address, function_start;
	struct buf name;
};

struct subject_thread {
	uint64_t tid; /* in the process's own namespace */
	struct registers registers;
};

/* It points into itself, so it must not be moved. */
struct subject {
	const struct arch *arch; /* NULL until it is loaded */
	struct pages pages;
	VEC(struct subject_module) modules;
	struct arena paths;	     /* of the modules */
	VEC(struct code_range) code; /* in address order */
	struct cached_name names[NAMES_CACHED];
	VEC(struct subject_thread) threads; /* in the order of their ids */
	struct places places;
	struct buf gaps; /* those that the parent has not heard of, a line each */
	struct err ignored_error;
};

void subject_release(struct subject *s);

/* Replaces the subject with the one of an ASK_LOAD_PROCESS. */
MUST_USE bool subject_load(struct subject *s, struct cursor question);

/* Replaces the threads with those of an ASK_RUNTIME. */
MUST_USE bool subject_load_threads(struct subject *s, struct cursor question);
/* Says what could not be read. The text is for triage readers, so it quotes no memory. */
PRINTF(2, 3) void subject_gap(struct subject *s, const char *why, ...);

/* These give NULL if there is none. */
const struct subject_thread *subject_thread(const struct subject *s, uint64_t tid);
struct subject_module *subject_program(const struct subject *s);
/* The first module whose file's name begins so. */
struct subject_module *subject_module_named(const struct subject *s, const char *prefix);

bool subject_has_code_at(const struct subject *s, uint64_t address);
/* NULL if the address is in none. */
struct subject_module *subject_module_at(const struct subject *s, uint64_t address);
/* The instructions from there on, from a module's file; none if we lack that. */
struct code subject_code_at(const struct subject *s, uint64_t address);
/* Whether arm64's code for the end of a signal handler is there. */
bool subject_returns_from_signal(const struct subject *s, uint64_t address);
/* The function there, valid until the next call. It has no name if no symbol covers the address. */
const struct cached_name *subject_function_at(struct subject *s, uint64_t address);
