/* Type objects. Their layout is a part of Python's C API, and is the same in every version. */
#pragma once

#include "analysis/sandboxed/python/build.h"
#include "analysis/sandboxed/runtime/memory.h"

enum python_type_flag {
	PY_TYPE_HAS_MANAGED_WEAKREF = 1 << 3,
	PY_TYPE_HAS_MANAGED_DICT = 1 << 4,
	PY_TYPE_IS_READY = 1 << 12,
	PY_TYPE_HAS_GC = 1 << 14,
};

/* Both fail `m` unless there is a type at that address. */
uint64_t python_type_flags(const struct python_build *b, struct memory *m, uint64_t type);
void python_add_type_name(const struct python_build *b, struct memory *m, uint64_t type,
			  struct buf *out);
