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

/* Where to put a probe. It borrows all that it points to. */
struct uprobe_place {
	const struct modules *modules;
	const struct mappings *mappings;
	const struct process *process;
	/* Opens the module's file, and finds how far the symbol lies from the module's start. */
	bool (*find_symbol)(void *context, struct module *m, const char *symbol, uint64_t *offset);
	void *context;
};

void uprobe_release(struct uprobe *u);
/* `name` is [LIBRARY:]SYMBOL. After E2BIG the probe works all the same, for some of the threads. */
MUST_USE bool uprobe_open(struct uprobe *u, const char *name, struct uprobe_place place,
			  const struct ids *tids, struct err *e);
void uprobe_drain(struct uprobe *u);
/* Takes the breakpoint out, so that it is not in the core. */
void uprobe_finish(struct uprobe *u);
