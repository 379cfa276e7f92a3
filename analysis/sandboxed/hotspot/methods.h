/* The names and lines of methods, and the names of classes, from the JVM's metadata. */
#pragma once

#include "analysis/sandboxed/hotspot/tables.h"

/* The index of no bytecode. A place that has it has no line. */
#define JVM_NO_BYTECODE UINT32_MAX

struct jvm_methods {
	const struct jvm_layout *layout;
	struct index by_bytecode;
	VEC(uint32_t) places;
};

void jvm_methods_release(struct jvm_methods *all);

/* NO_PLACE if there is no Method at that address. */
uint32_t jvm_place_of(struct jvm_methods *all, uint64_t method, uint32_t bytecode_index);
/* The index of the method's bytecode at that address; JVM_NO_BYTECODE if it has none there. */
uint32_t jvm_bytecode_index(const struct jvm_layout *l, uint64_t method, uint64_t address);

/* Adds the text that has that index in a constant pool. */
void jvm_add_pool_text(const struct jvm_layout *l, struct memory *m, uint64_t pool, uint32_t index,
		       struct buf *out);
/* Adds the name as the source has it, such as "java.lang.Thread". */
void jvm_add_class_name(const struct jvm_layout *l, struct memory *m, uint64_t class,
			struct buf *out);
