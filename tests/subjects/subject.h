/*
 * The program that the tests capture. Its arguments are steps, which it takes in order:
 *
 *   subject heap=64 threads=3 thread null
 *
 * fills a heap, starts three idle threads, and has a fourth follow a null pointer.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
#define PAGE ((size_t)4096)
#define MEGABYTE ((size_t)1 << 20)

struct step {
	const char *name; /* NULL ends a table */
	void (*take)(const char *value);
};

extern const struct step fault_steps[], memory_steps[], thread_steps[], process_steps[],
	check_steps[], fuse_steps[], work_steps[], call_steps[], claim_steps[], change_steps[];

/* Takes the steps that are left, and exits. */
void take_steps(void);
/* Exits with status 99. */
_Noreturn void fail(const char *what);
#define require(holds, what) ((holds) ? (void)0 : fail(what))
size_t number(const char *value);
pthread_t start_thread(void *(*run)(void *), void *argument);
/* Reads a short file into `into`, as a string. */
void read_text(const char *path, char *into, size_t size);
void *map_memory(size_t size, int protection, int flags, int fd);
