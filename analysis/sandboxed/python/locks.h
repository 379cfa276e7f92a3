/* The threading.Lock or RLock that a thread waits for. */
#pragma once

#include "analysis/sandboxed/python/build.h"

/* Sets the finished walk's `wait`, if it is for such a lock and has no timeout. */
void python_find_lock(const struct python_build *b, struct walk *w);
