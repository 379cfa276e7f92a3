/* What the loader's list says of the modules. */
#pragma once

#include "capture/modules/modules.h"

/*
 * Sets `has_loader_list`, and the modules' aliases. If the kernel started the loader itself, as in
 * "ld.so PROGRAM", it moves `exe` to the program. Only a module that is placed can lead to the
 * list.
 */
void modules_read_loader_list(struct modules *all, struct reader memory);
