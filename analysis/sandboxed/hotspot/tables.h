/* What a JVM says of its own layout, in the tables that libjvm exports for debuggers. */
#pragma once

#include "analysis/sandboxed/runtime/memory.h"
#include "analysis/sandboxed/runtime/reader.h"

/* Each is a field's offset, a type's size, or the address of a static. */
enum jvm_item {
	JVM_MAJOR,
	JVM_RELEASE,
	JVM_FLAGS,
	JVM_FLAG_COUNT,
	JVM_FLAG_SIZE,
	JVM_FLAG_NAME,
	JVM_FLAG_VALUE,

	JVM_COUNTERS,

	JVM_FIRST_THREAD,
	JVM_THREAD_NEXT,
	JVM_THREAD_LIST,
	JVM_LIST_LEN,
	JVM_LIST_THREADS,
	JVM_THREAD_OS_THREAD,
	JVM_OS_THREAD_ID,
	JVM_THREAD_OBJECT,
	JVM_THREAD_ANCHOR,
	JVM_THREAD_STACK_END,
	JVM_THREAD_STACK_SIZE,
	JVM_THREAD_PENDING_MONITOR,
	JVM_THREAD_WAITING_MONITOR,
	JVM_THREAD_OWNER_ID,
	JVM_THREAD_LOCK_STACK,
	JVM_LOCK_STACK_TOP,
	JVM_LOCK_STACK_BASE,
	JVM_MONITOR_OBJECT,
	JVM_MONITOR_OWNER,
	JVM_MONITOR_STACK_LOCKER,
	JVM_ANCHOR_SP,
	JVM_ANCHOR_FP,
	JVM_ANCHOR_PC,
	JVM_CALL_WRAPPER_ANCHOR,
	JVM_CALL_STUB_RETURN,

	JVM_INTERPRETER,
	JVM_STUBS_START,
	JVM_STUBS_SIZE,
	JVM_CODE_HEAPS,
	JVM_VECTOR_LEN,
	JVM_VECTOR_ITEMS,
	JVM_HEAP_MEMORY,
	JVM_HEAP_SEGMENT_MAP,
	JVM_HEAP_SEGMENT_SHIFT,
	JVM_SPACE_START,
	JVM_SPACE_END,
	JVM_BLOCK_SIZE,
	JVM_BLOCK_IS_USED,
	JVM_BLOB_NAME,
	JVM_BLOB_SIZE,
	JVM_BLOB_FRAME_WORDS,
	JVM_BLOB_CODE,
	JVM_BLOB_DATA,
	JVM_BLOB_MUTABLE_DATA,
	JVM_BLOB_RELOCATION_SIZE,
	JVM_NMETHOD_METHOD,
	JVM_NMETHOD_ENTRY,
	JVM_NMETHOD_LOOP_ENTRY,
	JVM_NMETHOD_DEOPT,
	JVM_NMETHOD_DEOPT_OF_HANDLE,
	JVM_NMETHOD_ORIGINAL_PC,
	JVM_NMETHOD_IMMUTABLE_DATA,
	JVM_NMETHOD_PCS,
	JVM_NMETHOD_DEPENDENCIES,
	JVM_NMETHOD_SCOPES,
	JVM_NMETHOD_METADATA,
	JVM_PC_SIZE,
	JVM_PC_OFFSET,
	JVM_PC_SCOPE,

	JVM_METHOD_CONSTANT,
	JVM_CONSTANT_SIZE,
	JVM_CONSTANT_POOL,
	JVM_CONSTANT_FLAGS,
	JVM_CONSTANT_CODE_SIZE,
	JVM_CONSTANT_NAME,
	JVM_POOL_SIZE,
	JVM_POOL_LEN,
	JVM_POOL_TAGS,
	JVM_POOL_CLASS,
	JVM_POOL_SOURCE_FILE,
	JVM_CLASS_SOURCE_FILE,
	JVM_ARRAY_ITEMS,
	JVM_SYMBOL_LEN,
	JVM_SYMBOL_TEXT,
	JVM_CLASS_NAME,
	JVM_CLASS_SUPER,
	JVM_CLASS_POOL,
	JVM_CLASS_FIELDS,
	JVM_CLASS_FIELD_COUNT,

	JVM_REFERENCE_BASE,
	JVM_REFERENCE_SHIFT,
	JVM_CLASS_BASE,
	JVM_CLASS_SHIFT,
	/* From here on, only a count of the heap needs them, and any may be missing. */
	JVM_HEAP,
	JVM_CLASS_LAYOUT,
	JVM_MIRROR_SIZE,
	JVM_THREAD_BUFFER,
	JVM_BUFFER_TOP,
	JVM_BUFFER_END,
	JVM_BUFFER_RESERVE,
	JVM_G1_MANAGER,
	JVM_G1_REGIONS,
	JVM_G1_TABLE,
	JVM_G1_TABLE_LEN,
	JVM_REGION_BOTTOM,
	JVM_REGION_TOP,
	JVM_PARALLEL_YOUNG,
	JVM_PARALLEL_OLD,
	JVM_PARALLEL_EDEN,
	JVM_PARALLEL_SURVIVORS,
	JVM_PARALLEL_TENURED,
	JVM_PARALLEL_BOTTOM,
	JVM_PARALLEL_TOP,
	JVM_SERIAL_YOUNG,
	JVM_SERIAL_OLD,
	JVM_SERIAL_EDEN,
	JVM_SERIAL_SURVIVORS,
	JVM_SERIAL_TENURED,
	JVM_SERIAL_BOTTOM,
	JVM_SERIAL_TOP,
	JVM_ITEM_COUNT
};

struct jvm_layout {
	struct subject *subject;
	unsigned major;
	uint64_t at[JVM_ITEM_COUNT];
};

#define JVM_MISSING UINT64_MAX

static inline bool jvm_has(const struct jvm_layout *l, enum jvm_item item)
{
	return l->at[item] != JVM_MISSING;
}

/* Sets the version, if it can be read. On failure a gap says why. */
MUST_USE bool jvm_layout_read(struct subject *s, struct subject_module *libjvm,
			      struct runtime_identity *identity, struct jvm_layout *out);
/* The value of an -XX flag that has so many bytes; 0 if this JVM has none of that name. */
uint64_t jvm_flag_value(const struct jvm_layout *l, const char *name, size_t width);

static inline bool jvm_flag(const struct jvm_layout *l, const char *name)
{
	return jvm_flag_value(l, name, sizeof(bool)) != 0;
}

/* Reads a number of 1 to 5 bytes, as the JVM's compressed streams have them, and moves past it. */
uint32_t jvm_take_number(const struct jvm_layout *l, struct memory *m, uint64_t *address);
