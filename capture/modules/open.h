/* Getting hold of the modules' files, and proving that they are what was mapped. */
#pragma once

#include "capture/memory/saved_pages.h"
#include "capture/modules/modules.h"

/* Keeps the way to the process's files, should it die. `dir` is its /proc folder, or its clone's.
 */
void modules_pin_root(struct modules *all, const struct process *p, int dir);
/* Also takes a handle on each file that is not left out, before the process goes. */
void modules_pin(struct modules *all, const struct process *p, int dir);

/*
 * Opens the module's file, the first time, and places the module if that is still to do. Returns
 * whether it is open; a gap says why not.
 */
bool module_open(struct modules *all, struct module *m, struct saved_pages *memory,
		 struct evidence *ev);
