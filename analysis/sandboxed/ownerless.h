/* Locks of native code that record no holder. They are known by the function that waits. */
#pragma once

#include "analysis/sandboxed/walk.h"

/* Sets the finished walk's `wait`, if it is for such a lock and has no timeout. */
void find_ownerless_lock(struct walk *w);
