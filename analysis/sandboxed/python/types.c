#include "analysis/sandboxed/python/types.h"

/* These count from the field that has an object's size. */
enum { TYPE_NAME = 8, TYPE_FLAGS = 152 };
#define IS_METATYPE (UINT64_C(1) << 31)

uint64_t python_type_flags(const struct python_build *b, struct memory *m, uint64_t type)
{
	const uint64_t flags_at = b->at[PY_OBJECT_SIZE] + TYPE_FLAGS;
	const uint64_t metatype = memory_u64(m, type + b->at[PY_OBJECT_TYPE]);
	const uint64_t type_of_types = memory_u64(m, b->code_type + b->at[PY_OBJECT_TYPE]);
	const uint64_t flags = memory_u64(m, type + flags_at);

	m->failed = !(memory_u64(m, metatype + flags_at) & IS_METATYPE) ||
		    !(flags & PY_TYPE_IS_READY) ||
		    (metatype != type_of_types &&
		     memory_u64(m, metatype + b->at[PY_OBJECT_TYPE]) != type_of_types);
	return flags;
}

void python_add_type_name(const struct python_build *b, struct memory *m, uint64_t type,
			  struct buf *out)
{
	python_type_flags(b, m, type);
	memory_add_string(m, memory_u64(m, type + b->at[PY_OBJECT_SIZE] + TYPE_NAME), NAME_LEN_MAX,
			  out);
}
