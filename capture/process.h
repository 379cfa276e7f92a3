/*
 * A handle on one process: a read through `dir` is of that process or fails, even if its PID is
 * reused.
 */
#pragma once

#include "base/sys/io.h"
#include "base/sys/privilege.h"

#define STATUS_MAX (1 * MIB)

/* The size of this kernel's pages, which is a multiple of PAGE_BYTES. */
static inline uint64_t host_page_bytes(void)
{
	return (uint64_t)getpagesize();
}

enum { ID_REAL, ID_EFFECTIVE, ID_SAVED, ID_FILES, ID_KINDS };
enum { THREADS_MAX = 1 << 17, PROCESSES_MAX = 1 << 22 };

/* The fields of a stat file, numbered as in proc(5). */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_THREADS = 20,
	STAT_START_TICKS = 22,
	STAT_RESIDENT_PAGES = 24,
	STAT_SP = 29,
	STAT_PC = 30,
	STAT_PROCESSOR = 39,
	STAT_ARGUMENTS_START = 48,
	STAT_ENVIRONMENT_END = 51,
};

struct process {
	pid_t pid;
	pid_t tid; /* a thread that is alive, which the main one need not be */
	int dir;   /* /proc/TID */
	struct buf status;
	uint64_t start_ticks;
	struct file_id exe;
	uid_t uids[ID_KINDS];
	gid_t gids[ID_KINDS];
	VEC(gid_t) groups;
	size_t word;	 /* the size of a pointer; 0 if auxv is unreadable */
	bool privileged; /* AT_SECURE, ids that differ, or not dumpable by its user */
};

void process_release(struct process *p);

/* `id` is that of a process or of any of its threads. A process that is gone is ESRCH. */
MUST_USE bool process_open(struct process *p, pid_t id, struct err *e);
/* Whether the process still exists, with the same program and ids. */
bool process_is_unchanged(const struct process *p);
struct credentials process_credentials(const struct process *p);

/* The number that begins a field of its status file, as it was when opened; or 0. */
uint64_t process_status(const struct process *p, const char *key);

/* A sign of Go's runtime that costs nothing. */
bool process_handles_most_signals(const struct process *p);

struct ids {
	pid_t *items;
	size_t len, capacity;
};

void ids_release(struct ids *list);
/* The numeric names in a folder of /proc, in ascending order. */
MUST_USE bool ids_list(int dir, const char *path, size_t limit, struct ids *out, struct err *e);

/* These parse the text of a stat or status file. */
struct span stat_name(struct span stat);
struct span stat_word(struct span stat, enum stat_field field);
uint64_t stat_number(struct span stat, enum stat_field field);
uint64_t stat_cpu_ns(struct span stat);
/* The first number of a field, and the last, which is the id in the innermost namespace; or 0. */
uint64_t status_first(struct span status, const char *key);
uint64_t status_last(struct span status, const char *key);
