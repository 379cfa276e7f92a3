/* The executable and libraries of a process: finding them, opening them, and storing them. */
#pragma once

#include "bundle/elf/build_id.h"
#include "bundle/part/writer.h"
#include "capture/file_helper.h"
#include "capture/memory/mappings.h"
#include "capture/memory/saved_pages.h"

enum { MODULES_MAX = 4096 };
#define MODULE_SIZE_MAX (8 * GIB)

struct debug_file {
	struct helper_file file;
	char *name; /* in the bundle */
};

struct module {
	uint64_t start, end;
	uint64_t device, inode;
	char *path;
	bool deleted;
	bool in_memory; /* a memfd or shared memory, so it is as secret as the heap */
	bool is_vdso;
	struct strings aliases; /* the loader's names for it */
	struct build_id build_id;

	int handle;		 /* the mapped file, with O_PATH, where we could get it */
	bool was_opened;	 /* we have tried; `file` says whether it worked */
	struct helper_file file; /* proved to be what is mapped */
	struct debug_file debug, shared_debug;

	char *stored_as; /* its name in the bundle, while a part has it */
	struct hash hash;
};

/* It points into itself, so it must not be moved. */
struct modules {
	struct module *items; /* in address order */
	size_t len, capacity;
	struct module *exe;
	struct file_helper helper;
	int root;	       /* where their paths begin */
	int mount_namespace;   /* keeps its mounts there after the process has gone */
	bool is_live;	       /* the map came from a process, not from a core */
	bool may_open_as_root; /* only the default readers will see a file that the process may not
				  read */
};

void modules_release(struct modules *all);

/* Lists the modules, and reads their build IDs and the loader's names from `memory`. */
MUST_USE bool modules_find(struct modules *all, const struct mappings *mappings, uint64_t entry,
			   struct saved_pages *memory, struct evidence *ev, struct err *e);
/* Takes a handle on each file before the process goes. `dir` is its /proc folder, or its clone's.
 */
void modules_pin(struct modules *all, const struct process *p, int dir,
		 const struct mappings *mappings);
struct module *modules_at(const struct modules *all, uint64_t address);

/* The loader's names lie in memory that a bug can overwrite, so triage gets only plausible ones. */
bool module_alias_is_plausible(const struct module *m, const char *alias);

/* Opens the module's file, the first time. Returns whether it is open; a gap says why not. */
bool module_open(struct modules *all, struct module *m, struct saved_pages *memory,
		 struct evidence *ev);

/*
 * Adds the open modules that belong in this part. If one cannot be read to its end it is closed,
 * and the error is ERR_RETRY: write the part again.
 */
MUST_USE bool modules_store(struct modules *all, struct part_writer *part, struct evidence *ev,
			    struct err *e);
/* Notes that a part, and so its modules, is not in the bundle after all. */
void modules_unstore(struct modules *all, enum part_id id);

/* Sets `modules`. */
void modules_describe(const struct modules *all, struct evidence *ev);
