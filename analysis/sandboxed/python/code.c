#include "analysis/sandboxed/python/code.h"

#include "analysis/sandboxed/python/lines.h"
#include "analysis/sandboxed/runtime/memory.h"
#include "base/data/text.h"

#define LINE_TABLE_MAX (4 * MIB)

/* An address can be used again for other code, so this has all that a place is made from. */
struct instruction_key {
	uint64_t code, name, file, lines;
	int64_t first_line, offset;
};

void python_places_release(struct python_places *p)
{
	index_release(&p->by_instruction);
	VEC_RELEASE(&p->numbers);
}

static void check_type(const struct python_build *b, struct memory *m, uint64_t object,
		       uint64_t type)
{
	m->failed = memory_u64(m, object + b->at[PY_OBJECT_TYPE]) != type || m->failed;
}

/* Python spells a byte of a file's name that is not UTF-8 as a lone surrogate. */
static void add_character(struct buf *out, uint32_t code)
{
	enum { ESCAPED_BYTES = 0xdc00 };

	if (code >= ESCAPED_BYTES + 0x80 && code <= ESCAPED_BYTES + 0xff)
		buf_add_byte(out, (uint8_t)(code - ESCAPED_BYTES));
	else
		text_add_character(out, code);
}

static void add_string(const struct python_build *b, struct memory *m, uint64_t string,
		       struct buf *out)
{
	SCOPED(buf) characters = { 0 };

	check_type(b, m, string, b->string_type);
	const uint32_t state = memory_u32(m, string + b->at[PY_STRING_STATE]);
	const uint64_t len = memory_u64(m, string + b->at[PY_STRING_LENGTH]);
	const size_t width = state >> b->at[PY_STRING_KIND_BIT] & 7;
	const bool is_ascii = state >> b->at[PY_STRING_ASCII_BIT] & 1;
	m->failed = m->failed || !(state >> b->at[PY_STRING_COMPACT_BIT] & 1) ||
		    (width != 1 && width != 2 && width != 4);
	memory_add(m, string + b->at[is_ascii ? PY_STRING_ASCII_DATA : PY_STRING_WIDE_DATA],
		   MIN(len, NAME_LEN_MAX) * width, &characters);
	for (struct cursor c = cursor_at(buf_span(&characters), 0); !m->failed && c.rest.len > 0;)
		add_character(out, (uint32_t)cursor_le(&c, width));
}

static uint32_t line_of(const struct python_build *b, const struct instruction_key *key)
{
	struct memory m = { b->subject };
	SCOPED(buf) bytes = { 0 };

	if (key->offset < 0)
		return (uint32_t)MAX(key->first_line, 0);
	check_type(b, &m, key->lines, b->bytes_type);
	const uint64_t len = memory_u64(&m, key->lines + b->at[PY_OBJECT_SIZE]);
	if (len > LINE_TABLE_MAX || !memory_add(&m, key->lines + b->at[PY_BYTES_DATA], len, &bytes))
		return 0;
	return python_line_at(
		&(struct python_line_table){ b->minor, buf_span(&bytes), (int32_t)key->first_line },
		(uint64_t)key->offset);
}

static bool is_in_standard_library(const struct python_build *b, struct span file)
{
	return span_starts(file, "<frozen ") ||
	       ((span_has(file, phrase_format("/lib/python3.%u", b->minor).text) ||
		 span_has(file, phrase_format("/lib64/python3.%u", b->minor).text)) &&
		!span_has(file, "/site-packages/") && !span_has(file, "/dist-packages/"));
}

static uint32_t read_place(const struct python_build *b, const struct instruction_key *key)
{
	struct memory m = { b->subject };
	SCOPED(buf) name = { 0 };
	SCOPED(buf) file = { 0 };

	add_string(b, &m, key->name, &name);
	add_string(b, &m, key->file, &file);
	if (m.failed)
		return NO_PLACE;
	return places_add(&b->subject->places,
			  (struct place){ LANGUAGE_PYTHON, buf_span(&name), buf_span(&file),
					  line_of(b, key),
					  is_in_standard_library(b, buf_span(&file)) });
}

uint32_t python_place_of(const struct python_build *b, struct python_places *known, uint64_t code,
			 int64_t offset)
{
	struct memory m = { b->subject };
	const struct instruction_key key = { code,
					     memory_u64(&m, code + b->at[PY_CODE_NAME]),
					     memory_u64(&m, code + b->at[PY_CODE_FILE]),
					     memory_u64(&m, code + b->at[PY_CODE_LINES]),
					     memory_i32(&m, code + b->at[PY_CODE_FIRST_LINE]),
					     offset };

	check_type(b, &m, code, b->code_type);
	uint32_t *number =
		m.failed ? NULL
			 : INDEX_ENTRY(&known->by_instruction, &known->numbers, INDEX_KEY(key));
	if (number && *number == NO_PLACE)
		*number = read_place(b, &key);
	return number ? *number : NO_PLACE;
}
