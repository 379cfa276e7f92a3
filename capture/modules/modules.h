/* The executable and libraries of a process. The other headers here find, open and store them. */
#pragma once

#include "bundle/elf/build_id.h"
#include "bundle/hash.h"
#include "capture/file_helper.h"
#include "capture/memory/mappings.h"

/* So many are listed, and of so many the files are kept. */
enum { MODULES_MAX = 1 << 16, MODULE_FILES_MAX = 4096 };
#define MODULE_SIZE_MAX (8 * GIB)

enum debug_kind {
	DEBUG_OWN,    /* what was stripped from the module */
	DEBUG_SHARED, /* what dwz has moved out of several modules */
	DEBUG_SPLIT,  /* a .dwo file, or a .dwp package of them */
};

struct debug_file {
	enum debug_kind kind;
	struct helper_file file;
	char *name; /* in the bundle */
};

struct module {
	uint64_t start, end; /* `start` is where the start of its file lies, or would lie */
	uint64_t first;	     /* its lowest address that is mapped */
	uint64_t dynamic;    /* the address of its dynamic segment; 0 if none is known */
	uint64_t anchor;     /* an address at which its file is mapped; 0 if there is none */
	uint64_t device, inode;
	char *path;
	bool deleted;
	bool in_memory; /* a memfd or shared memory, so it is as secret as the heap */
	bool is_vdso;
	bool is_placed;	  /* its program headers have been read. Until then, `start` is a guess */
	bool is_listed;	  /* by the loader, so a debugger finds it */
	bool is_left_out; /* there are too many to keep the files of all */
	struct strings aliases; /* the loader's names for it */
	struct build_id build_id;
	struct version version;

	int handle;		 /* the mapped file, with O_PATH, where we could get it */
	bool was_opened;	 /* we have tried; `file` says whether it worked */
	bool is_unverified;	 /* only its layout shows that `file` is what was mapped */
	struct helper_file file; /* what is mapped */
	bool has_sought_debug_files;
	VEC(struct debug_file) debug_files;

	char *stored_as; /* its name in the bundle, while a part has it */
	struct hash hash;
};

/* It points into itself, so it must not be moved. */
struct modules {
	struct module *items; /* in the order of `first`. One may lie in a hole of another */
	size_t len, capacity;
	const struct mappings *mappings; /* borrowed */
	size_t word;			 /* the size of the process's pointers */
	struct module *exe;		 /* the program, even if the kernel started its loader */
	bool has_loader_list;
	size_t split_file_count;
	struct file_helper helper;
	int root;	       /* where their paths begin */
	int mount_namespace;   /* keeps its mounts there after the process has gone */
	bool is_live;	       /* the map came from a process, not from a core */
	bool may_open_as_root; /* only the default readers will see a file that the process may not
				  read */
};

void modules_release(struct modules *all);

struct module *modules_at(const struct modules *all, uint64_t address);

static inline bool module_has_file_of(const struct module *m, const struct mapping *mapping)
{
	return m->inode != 0 && m->inode == mapping->inode && m->device == mapping->device;
}

/* Whether a file there is a memfd or shared memory. */
bool path_is_in_memory(const char *path);
/* Names a module whose file no mapping names. False if memory runs out. */
bool module_set_path(struct module *m, struct span path);

/* The loader's names lie in memory that a bug can overwrite, so triage gets only plausible ones. */
bool module_alias_is_plausible(const struct module *m, const char *alias);

/* Sets `modules`. */
void modules_describe(const struct modules *all, struct evidence *ev);
/* Adds a gap for the code that belongs to no module. */
void modules_note_other_code(const struct modules *all, struct evidence *ev);
