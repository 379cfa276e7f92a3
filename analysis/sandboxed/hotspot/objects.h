/* Objects in the Java heap, and their fields by name. */
#pragma once

#include "analysis/sandboxed/hotspot/methods.h"

/* How a pointer is kept in 32 bits. */
struct jvm_compression {
	bool is_used;
	uint64_t base;
	uint32_t shift;
};

struct jvm_heap {
	const struct jvm_layout *layout;
	/* False under ZGC, where a reference may lead to the place that its object has left. */
	bool is_readable;
	bool has_compact_headers;
	struct jvm_compression references, classes;
	struct index by_field;
	VEC(uint32_t) offsets;
};

void jvm_heap_release(struct jvm_heap *h);
/* Borrows `l`. */
void jvm_heap_open(struct jvm_heap *h, const struct jvm_layout *l);

/* The object that a field of one of the JVM's own structs refers to. From 17 that is by a handle.
 */
uint64_t jvm_root_at(const struct jvm_heap *h, struct memory *m, uint64_t address);
static inline uint64_t jvm_array_length_at(const struct jvm_heap *h)
{
	return h->has_compact_headers ? 8 : h->classes.is_used ? 12 : 16;
}

uint64_t jvm_class_of(const struct jvm_heap *h, struct memory *m, uint64_t object);

/*
 * A field is named with the class that declares it, such as "java.lang.Thread.name". These fail `m`
 * if the object has no such field.
 */
uint64_t jvm_reference_field(struct jvm_heap *h, struct memory *m, uint64_t object,
			     const char *field);
uint32_t jvm_int_field(struct jvm_heap *h, struct memory *m, uint64_t object, const char *field);
/* Adds the start of a java.lang.String, as UTF-8. */
void jvm_add_string(struct jvm_heap *h, struct memory *m, uint64_t string, struct buf *out);
