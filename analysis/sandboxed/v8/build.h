/* A build of V8: its version, and the layout that it exports for debuggers as "v8dbg_" symbols. */
#pragma once

#include "analysis/sandboxed/runtime/memory.h"
#include "analysis/sandboxed/runtime/reader.h"

/* Each is a field's offset, an index in an array, or the number of a type. */
enum v8_item {
	V8_SMI_SHIFT,
	V8_MAP_TYPE,
	V8_TYPE_FIRST_NOT_STRING,
	V8_TYPE_FUNCTION,
	V8_TYPE_SHARED,
	V8_TYPE_SCRIPT,
	V8_TYPE_SCOPE,
	V8_TYPE_BYTECODE,
	V8_TYPE_BYTES,
	V8_TYPE_TRUSTED_BYTES,
	V8_TYPE_CODE,
	V8_TYPE_INSTRUCTIONS,
	V8_ARRAY_LEN,
	V8_ARRAY_ITEMS,
	V8_STRING_LEN,
	V8_STRING_CHARACTERS,
	V8_STRING_FIRST,
	V8_STRING_SECOND,
	V8_STRING_SLICE_START,
	V8_FUNCTION_SHARED,
	V8_SHARED_NAME_OR_SCOPE,
	V8_SHARED_SCRIPT,
	V8_SCRIPT_NAME,
	V8_SCRIPT_SOURCE,
	V8_SCOPE_LOCAL_COUNT,
	V8_SCOPE_LOCALS,
	V8_BYTECODE_START,
	V8_BYTECODE_POSITIONS,
	V8_CODE_INSTRUCTIONS,
	V8_CODE_START,
	V8_CODE_FLAGS,
	V8_CODE_DEOPT_DATA,
	V8_CODE_POSITIONS,
	V8_KIND_MASK,
	V8_KIND_BASELINE,
	V8_DEOPT_LITERALS,
	V8_DEOPT_SHARED,
	V8_DEOPT_INLINED,
	V8_ITEM_COUNT
};

struct v8_build {
	struct subject *subject;
	struct subject_module *module;
	unsigned version; /* 1204 for V8 12.4 */
	uint64_t at[V8_ITEM_COUNT];
	/* A table of each bytecode's size, for each of the three widths of operands; or empty. */
	uint64_t bytecode_sizes, bytecode_count;
};

/* NULL if the subject has no V8 that describes itself. */
struct subject_module *v8_find_module(const struct subject *s);
/* Sets node's version, if it can be read. On failure a gap says why. */
MUST_USE bool v8_build_read(struct subject *s, struct subject_module *module,
			    struct runtime_identity *identity, struct v8_build *out);
