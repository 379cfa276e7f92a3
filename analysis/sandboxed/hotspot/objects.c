#include "analysis/sandboxed/hotspot/objects.h"

#include "base/data/text.h"

enum { WORD = sizeof(uint64_t), FIELDS_MAX = 1 << 10, IS_STATIC = 8 };

struct field {
	uint32_t name, offset, access;
};

void jvm_heap_release(struct jvm_heap *h)
{
	index_release(&h->by_field);
	VEC_RELEASE(&h->offsets);
}

void jvm_heap_open(struct jvm_heap *h, const struct jvm_layout *l)
{
	struct memory m = { l->subject };

	*h = (struct jvm_heap){
		.layout = l,
		.has_compact_headers = jvm_flag(l, "UseCompactObjectHeaders"),
		.references = { jvm_flag(l, "UseCompressedOops"),
				memory_u64(&m, l->at[JVM_REFERENCE_BASE]),
				memory_u32(&m, l->at[JVM_REFERENCE_SHIFT]) % 32 },
		.classes = { jvm_flag(l, "UseCompressedClassPointers"),
			     memory_u64(&m, l->at[JVM_CLASS_BASE]),
			     memory_u32(&m, l->at[JVM_CLASS_SHIFT]) % 32 },
	};
	h->is_readable = !m.failed && !jvm_flag(l, "UseZGC");
}

static uint64_t expand(struct jvm_compression how, uint64_t narrow)
{
	return narrow == 0 ? 0 : how.base + (narrow << how.shift);
}

static uint64_t pointer_at(struct jvm_compression how, struct memory *m, uint64_t address)
{
	return how.is_used ? expand(how, memory_u32(m, address)) : memory_u64(m, address);
}

uint64_t jvm_root_at(const struct jvm_heap *h, struct memory *m, uint64_t address)
{
	const uint64_t root = memory_u64(m, address);

	return root != 0 && h->layout->major >= 16 ? memory_u64(m, root) : root;
}

uint64_t jvm_class_of(const struct jvm_heap *h, struct memory *m, uint64_t object)
{
	enum { COMPACT_CLASS_SHIFT = 42 };

	m->failed = m->failed || !h->is_readable;
	return h->has_compact_headers
		       ? expand(h->classes, memory_u64(m, object) >> COMPACT_CLASS_SHIFT)
		       : pointer_at(h->classes, m, object + WORD);
}

/* Up to 20 a field is six numbers of 16 bits, of which the last two have its offset. */
static struct field take_old_field(struct memory *m, uint64_t *at)
{
	enum { ACCESS = 0, NAME = 2, OFFSET = 8, SIZE = 12, TAG_BITS = 2 };
	const struct field field = { memory_u16(m, *at + NAME),
				     memory_u32(m, *at + OFFSET) >> TAG_BITS,
				     memory_u16(m, *at + ACCESS) };

	*at += SIZE;
	return field;
}

static struct field take_field(const struct jvm_layout *l, struct memory *m, uint64_t *at)
{
	/* For each of these flags, one more number follows. */
	enum { HAS_VALUE = 1 << 0, IS_GENERIC = 1 << 2, IS_CONTENDED = 1 << 4 };
	struct field field = { jvm_take_number(l, m, at) };

	jvm_take_number(l, m, at); /* its type */
	field.offset = jvm_take_number(l, m, at);
	field.access = jvm_take_number(l, m, at);
	for (uint32_t flags = jvm_take_number(l, m, at) & (HAS_VALUE | IS_GENERIC | IS_CONTENDED);
	     flags != 0; flags &= flags - 1)
		jvm_take_number(l, m, at);
	return field;
}

static uint32_t find_declared(const struct jvm_layout *l, uint64_t class, struct span wanted)
{
	struct memory m = { l->subject };
	const bool is_stream = l->major >= 21;
	const uint64_t pool = memory_u64(&m, class + l->at[JVM_CLASS_POOL]);
	uint64_t at = memory_u64(&m, class + l->at[JVM_CLASS_FIELDS]) + l->at[JVM_ARRAY_ITEMS];
	const uint32_t count = is_stream ? jvm_take_number(l, &m, &at)
					 : memory_u16(&m, class + l->at[JVM_CLASS_FIELD_COUNT]);

	if (is_stream)
		jvm_take_number(l, &m, &at); /* the count of the JVM's own, which come last */
	for (uint32_t n = 0; n < MIN(count, FIELDS_MAX) && !m.failed; n++) {
		const struct field field =
			is_stream ? take_field(l, &m, &at) : take_old_field(&m, &at);
		SCOPED(buf) name = { 0 };
		jvm_add_pool_text(l, &m, pool, field.name, &name);
		if (!m.failed && !(field.access & IS_STATIC) && span_equal(buf_span(&name), wanted))
			return field.offset;
	}
	return 0;
}

static uint32_t find_field(const struct jvm_layout *l, uint64_t class, struct span declarer)
{
	enum { DEPTH_MAX = 64 };
	const struct span field = span_cut_last(&declarer, '.');
	struct memory m = { l->subject };

	for (size_t depth = 0; class != 0 && depth < DEPTH_MAX; depth++) {
		SCOPED(buf) name = { 0 };
		jvm_add_class_name(l, &m, class, &name);
		if (span_equal(buf_span(&name), declarer))
			return find_declared(l, class, field);
		class = memory_u64(&m, class + l->at[JVM_CLASS_SUPER]);
	}
	return 0;
}

/* 0 if the object has no such field. */
static uint64_t field_address(struct jvm_heap *h, uint64_t object, const char *field)
{
	struct memory m = { h->layout->subject };
	const uint64_t class = jvm_class_of(h, &m, object);
	const size_t known = h->offsets.len;
	SCOPED(buf) key = { 0 };

	buf_printf(&key, "%lx %s", class, field);
	uint32_t *offset = m.failed ? NULL : INDEX_ENTRY(&h->by_field, &h->offsets, buf_span(&key));
	if (offset && h->offsets.len > known)
		*offset = find_field(h->layout, class, span_of(field));
	return offset && *offset != 0 ? object + *offset : 0;
}

uint64_t jvm_reference_field(struct jvm_heap *h, struct memory *m, uint64_t object,
			     const char *field)
{
	return pointer_at(h->references, m, field_address(h, object, field));
}

uint32_t jvm_int_field(struct jvm_heap *h, struct memory *m, uint64_t object, const char *field)
{
	return memory_u32(m, field_address(h, object, field));
}

void jvm_add_string(struct jvm_heap *h, struct memory *m, uint64_t string, struct buf *out)
{
	const uint64_t array = jvm_reference_field(h, m, string, "java.lang.String.value");
	const bool is_wide = memory_u8(m, field_address(h, string, "java.lang.String.coder")) != 0;
	const uint64_t len_at = jvm_array_length_at(h);
	const uint64_t items_at = round_up(len_at + 4, h->layout->major >= 23 ? 4 : WORD);
	const uint32_t len = memory_u32(m, array + len_at);
	SCOPED(buf) units = { 0 };

	if (memory_add(m, array + items_at, MIN(len, NAME_LEN_MAX), &units))
		text_add_units(out, buf_span(&units), is_wide ? 2 : 1);
}
