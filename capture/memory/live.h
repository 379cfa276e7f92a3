/* Reading the memory of a process that is held still. */
#pragma once

#include "capture/memory/backing.h"
#include "capture/memory/headroom.h"
#include "capture/memory/page_copy.h"

enum read_method {
	/*
	 * Present pages that only this process has. process_vm_readv is fastest, but would unshare
	 * any others.
	 */
	READ_EXCLUSIVE,
	/* Pages that are known to be there, so that failing to read one is an error. */
	READ_PRESENT,
	/* A page that cannot be read is zeros, as in the kernel's own cores. */
	READ_LENIENT,
};

/* A range of the process's memory, and where its bytes go. */
struct piece {
	uint64_t address;
	uint8_t *into;
	size_t len;
	enum read_method method;
};

struct live_memory {
	pid_t tid; /* 0 once that id may be another process's */
	int dir;   /* borrowed */
	int mem, pagemap;
	const struct mappings *mappings; /* borrowed */
	const struct page_copy *copy;	 /* borrowed: it stands in for the MAPPING_COPIED ones */
	struct tmpfs_devices tmpfs;
	struct headroom *headroom;
};

void live_memory_release(struct live_memory *m);
MUST_USE bool live_memory_open(struct live_memory *m, const struct process *p,
			       const struct mappings *mappings, struct err *e);

/* Makes every later read fail as if the process had gone. Other threads may be reading. */
void live_memory_cut_off(const struct live_memory *m);

/*
 * A process that has gone is ESRCH, never zeros. A read that would charge the process more than it
 * has room for is ENOMEM. Any number of threads may call this.
 */
MUST_USE bool live_memory_read(const struct live_memory *m, enum read_method method,
			       uint64_t address, uint8_t *into, size_t len, struct err *e);
/* Likewise, but one system call reads up to PIECES_PER_CALL pieces that are READ_EXCLUSIVE. */
MUST_USE bool live_memory_read_pieces(const struct live_memory *m, const struct piece *pieces,
				      size_t count, struct err *e);
enum { PIECES_PER_CALL = 128 };
/* Reads the addresses that a core may hold. Any other address is ENODATA. */
struct reader live_memory_reader(struct live_memory *m);

/* ENOMEM unless the process has room for us to read all that its core holds. */
MUST_USE bool live_memory_check_room(const struct live_memory *m, struct err *e);
/* Likewise for the kernel to dump it, which also fills the holes in its shared memory. */
MUST_USE bool live_memory_check_room_to_dump(const struct live_memory *m, struct err *e);

struct page_visitor {
	bool (*visit)(void *context, uint64_t address, uint64_t len, enum read_method method,
		      struct err *e);
	void *context;
};

/*
 * Visits, in order, the ranges in the first `len` bytes of a mapping that may hold other than
 * zeros. Reading only those makes the kernel allocate no pages for the process.
 */
MUST_USE bool live_memory_scan(const struct live_memory *m, const struct mapping *mapping,
			       uint64_t len, struct page_visitor visitor, struct err *e);
/* Sets the resident sizes of a brief map, which is the one that `m` borrows, from the pagemap. */
void live_memory_count_resident(const struct live_memory *m, struct mappings *map);
/* Whether live_memory_scan can miss data, since some shared memory is hidden from us. */
bool live_memory_scan_is_partial(const struct live_memory *m, const struct mapping *mapping);
/*
 * Whether the mapping has pages that the kernel will not give us, since the process itself may not
 * read them. That is so unless proc_mem.force_override is "always".
 */
bool live_memory_is_refused(const struct live_memory *m, const struct mapping *mapping);
