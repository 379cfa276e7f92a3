/*
 * Counting and timing the calls of a function in a running process.
 *
 * We never use the kernel's return probes. They replace the return address on the stack, which
 * kills a program that switches, moves or unwinds its stacks. A call's end is seen by an ordinary
 * breakpoint instead: on the function's return instructions and, if it has other exits, on the
 * return sites, which are the instructions that its calls return to.
 */
#pragma once

#include "bundle/elf/function.h"
#include "capture/events/breakpoint.h"
#include "capture/events/events.h"

enum { UPROBES_MAX = 8, UPROBE_THREADS_MAX = 128, RETURN_SITES_MAX = 64 };

/* The questions about a module's code. Each opens the module's file, and takes offsets in it. */
struct code_finder {
	bool (*find_symbol)(void *context, struct module *m, const char *symbol, uint64_t *offset);
	bool (*read_function)(void *context, struct module *m, uint64_t offset,
			      struct function_code *out, struct err *e);
	enum breakpoint_safety (*check_return_site)(void *context, struct module *m,
						    uint64_t offset);
	void *context;
};

/* Where to put a probe. It borrows all that it points to, until the probe's last drain. */
struct uprobe_place {
	const struct process *process;
	const struct modules *modules;
	const struct mappings *mappings;
	struct reader memory;
	struct code_finder finder;
};

struct return_site {
	uint64_t address;
	uint64_t set_ns; /* when it got its breakpoint; 0 if it cannot have one */
};

struct uprobe {
	struct events *events; /* borrowed */
	uint64_t number;

	struct uprobe_place place;
	struct ids tids;
	uint64_t address;
	struct perf_group entries, returns, arrivals; /* the last are at the return sites */
	struct return_site sites[RETURN_SITES_MAX];
	size_t site_count;
	bool needs_sites, is_enabled;

	const char *why_untimed;       /* if set, only its entries are seen */
	uint64_t unwatched;	       /* calls whose return site had no breakpoint */
	uint64_t threads, calls, lost; /* once it has finished */
};

void uprobe_release(struct uprobe *u);
/* `name` is [LIBRARY:]SYMBOL. After E2BIG the probe works all the same, for some of the threads. */
MUST_USE bool uprobe_open(struct uprobe *u, const char *name, struct uprobe_place place,
			  const struct ids *tids, struct err *e);
void uprobe_enable(struct uprobe *u, bool is_enabled);
/* While the probe is enabled, this also sets breakpoints at the return sites that it learns of. */
void uprobe_drain(struct uprobe *u);
/* Takes the breakpoints out, so that they are not in the core. */
void uprobe_finish(struct uprobe *u);
