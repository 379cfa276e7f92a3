/* The panic or the fatal error that is ending the process. */
#pragma once

#include "analysis/sandboxed/go/process.h"

/* As `find_exception` of a `struct runtime_reader`. */
bool go_find_panic(struct go_process *go, const struct walk *w, struct thrown *out);
