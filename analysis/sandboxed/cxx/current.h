/*
 * The exception that a thread is handling. The runtime catches an exception itself before it calls
 * std::terminate, and so records it in the thread's __cxa_eh_globals, which has no symbol.
 */
#pragma once

#include "analysis/sandboxed/cxx/types.h"

/* `runtime` is the module that has std::terminate. Returns whether there is such an exception. */
bool cxx_find_current(struct subject *s, struct subject_module *runtime, uint64_t thread_pointer,
		      struct cxx_object *out);
