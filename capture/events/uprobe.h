/* The entry and the return of a function in a running process. */
#pragma once

#include "capture/events/events.h"
#include "capture/events/perf.h"
#include "capture/memory/saved_pages.h"
#include "capture/modules/modules.h"

enum { UPROBES_MAX = 8, UPROBE_THREADS_MAX = 128 };

struct uprobe {
	struct perf_group entries, returns;
	struct events *events; /* borrowed */
	uint64_t number;
	uint64_t threads, calls, lost; /* once it has stopped */
	const char *returns_left_out;  /* if set, why only its entries are seen */
};

/* It borrows all of it. */
struct uprobe_place {
	struct modules *modules;
	const struct mappings *mappings;
	struct saved_pages *memory;
	const struct process *process;
};

void uprobe_release(struct uprobe *u);
/* `name` is [LIBRARY:]SYMBOL. After E2BIG it works, for some of the threads. */
MUST_USE bool uprobe_open(struct uprobe *u, const char *name, struct uprobe_place place,
			  const struct ids *tids, struct err *e);
void uprobe_drain(struct uprobe *u);
/* Takes the breakpoint out, so that it is not in the core. */
void uprobe_finish(struct uprobe *u);
