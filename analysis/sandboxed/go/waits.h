/* What a parked goroutine waits for. Go records the holder of no lock. */
#pragma once

#include "analysis/sandboxed/go/process.h"

/* Sets the `wait` of the goroutine's finished walk, if it is for a channel or a type of sync's. */
void go_find_wait(struct go_process *go, const struct goroutine *g, struct walk *w);
