#include "analysis/sandboxed/v8/objects.h"

#include "base/data/text.h"

enum { WORD = sizeof(uint64_t) };

/* The bits of a string's type. */
enum string_form { FLAT = 0, JOINED = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { FORM_MASK = 7, IS_NARROW = 8, IS_UNCACHED = 16 };

/* While the garbage collector moves an object, its first word is its new address. */
uint16_t v8_type_of(const struct v8_build *b, uint64_t value)
{
	struct memory m = { b->subject, .failed = !v8_is_pointer(value) || value >> 48 != 0 };
	uint64_t map = memory_u64(&m, v8_address(value, 0));

	if (!v8_is_pointer(map))
		map = memory_u64(&m, map);
	const uint16_t type = memory_u16(&m, v8_address(map, b->at[V8_MAP_TYPE]));
	return m.failed || !v8_is_pointer(map) ? UINT16_MAX : type;
}

bool v8_is(const struct v8_build *b, uint64_t value, enum v8_item type)
{
	return v8_type_of(b, value) == b->at[type];
}

bool v8_is_string(const struct v8_build *b, uint64_t value)
{
	return v8_type_of(b, value) < b->at[V8_TYPE_FIRST_NOT_STRING];
}

uint64_t v8_field(const struct v8_build *b, uint64_t object, enum v8_item field)
{
	return memory_u64(&(struct memory){ b->subject }, v8_address(object, b->at[field]));
}

uint64_t v8_array_item(const struct v8_build *b, uint64_t array, uint64_t index)
{
	return (int64_t)index < v8_integer(v8_field(b, array, V8_ARRAY_LEN))
		       ? v8_field(b, array + index * WORD, V8_ARRAY_ITEMS)
		       : 0;
}

uint32_t v8_string_len(const struct v8_build *b, uint64_t string)
{
	return memory_u32(&(struct memory){ b->subject, .failed = !v8_is_string(b, string) },
			  v8_address(string, b->at[V8_STRING_LEN]));
}

bool v8_add_bytes(const struct v8_build *b, uint64_t array, struct buf *out)
{
	const uint32_t len = (uint32_t)v8_integer(v8_field(b, array, V8_ARRAY_LEN));

	return (v8_is(b, array, V8_TYPE_BYTES) || v8_is(b, array, V8_TYPE_TRUSTED_BYTES)) &&
	       len <= 4 * MIB &&
	       memory_add(&(struct memory){ b->subject }, v8_address(array, b->at[V8_ARRAY_ITEMS]),
			  len, out);
}

/* A slice and a thin string have the other string where a joined one has its first part. */
bool v8_string_run(const struct v8_build *b, uint64_t string, uint64_t index, struct v8_run *out)
{
	enum { DEPTH_MAX = 1024 };
	uint64_t count = UINT64_MAX;

	for (size_t depth = 0; depth < DEPTH_MAX && index < v8_string_len(b, string); depth++) {
		const uint16_t type = v8_type_of(b, string);
		const enum string_form form = type & FORM_MASK;
		const uint64_t first = v8_field(b, string, V8_STRING_FIRST);
		const size_t width = type & IS_NARROW ? 1 : 2;
		count = MIN(count, v8_string_len(b, string) - index);
		if (form == FLAT || (form == EXTERNAL && !(type & IS_UNCACHED))) {
			/* An external one has the address of its text after that of its owner. */
			const uint64_t text =
				form == FLAT ? v8_address(string, b->at[V8_STRING_CHARACTERS])
					     : v8_field(b, string, V8_STRING_SECOND);
			*out = (struct v8_run){ text + index * width, count, width };
			return true;
		}
		if (form == SLICED)
			index += (uint32_t)v8_integer(v8_field(b, string, V8_STRING_SLICE_START));
		else if (form != THIN && form != JOINED)
			return false;
		const bool is_in_second = form == JOINED && index >= v8_string_len(b, first);
		index -= is_in_second ? v8_string_len(b, first) : 0;
		string = is_in_second ? v8_field(b, string, V8_STRING_SECOND) : first;
	}
	return false;
}

bool v8_add_string(const struct v8_build *b, uint64_t string, struct buf *out)
{
	const uint64_t len = MIN(v8_string_len(b, string), NAME_LEN_MAX);
	struct v8_run run = { 0 };

	for (uint64_t index = 0; index < len; index += run.count) {
		SCOPED(buf) units = { 0 };
		if (!v8_string_run(b, string, index, &run) ||
		    !memory_add(&(struct memory){ b->subject }, run.address,
				MIN(run.count, len - index) * run.width, &units))
			return false;
		text_add_units(out, buf_span(&units), run.width);
	}
	return true;
}
