#include "analysis/sandboxed/hotspot/methods.h"

#include "base/data/text.h"

void jvm_methods_release(struct jvm_methods *all)
{
	index_release(&all->by_bytecode);
	VEC_RELEASE(&all->places);
}

/* A symbol spells a character above U+FFFF as two surrogates, of three bytes each. */
static void add_symbol(const struct jvm_layout *l, struct memory *m, uint64_t symbol,
		       struct buf *out)
{
	const size_t len = memory_u16(m, symbol + l->at[JVM_SYMBOL_LEN]);
	SCOPED(buf) bytes = { 0 };

	memory_add(m, symbol + l->at[JVM_SYMBOL_TEXT], MIN(len, NAME_LEN_MAX), &bytes);
	for (struct cursor c = cursor_at(buf_span(&bytes), 0); c.rest.len > 0;) {
		if ((span_le(c.rest, 0, 6) & 0xf0ff00f0ff) != 0xb0ed00a0ed) {
			buf_add(out, cursor_take(&c, 1));
			continue;
		}
		const uint32_t high = (uint32_t)cursor_be(&c, 3), low = (uint32_t)cursor_be(&c, 3);
		text_add_character(out, 0x10000 + ((high & 0xf00) << 8 | (high & 0x3f) << 10 |
						   (low & 0xf00) >> 2 | (low & 0x3f)));
	}
}

void jvm_add_pool_text(const struct jvm_layout *l, struct memory *m, uint64_t pool, uint32_t index,
		       struct buf *out)
{
	enum { TAG_TEXT = 1 };
	const uint64_t tags = memory_u64(m, pool + l->at[JVM_POOL_TAGS]) + l->at[JVM_ARRAY_ITEMS];

	m->failed = index >= memory_u32(m, pool + l->at[JVM_POOL_LEN]) ||
		    memory_u8(m, tags + index) != TAG_TEXT;
	add_symbol(l, m, memory_u64(m, pool + l->at[JVM_POOL_SIZE] + index * sizeof(uint64_t)),
		   out);
}

/* The name of a class that was made for a lambda ends with its address, which is left out. */
void jvm_add_class_name(const struct jvm_layout *l, struct memory *m, uint64_t class,
			struct buf *out)
{
	SCOPED(buf) symbol = { 0 };

	add_symbol(l, m, memory_u64(m, class + l->at[JVM_CLASS_NAME]), &symbol);
	struct span rest = buf_span(&symbol);
	for (rest = span_cut_at(&rest, "+0x"); rest.len > 0;) {
		buf_add(out, span_cut(&rest, '/'));
		buf_add_text(out, rest.len > 0 ? "." : "");
	}
}

static uint32_t take_signed(const struct jvm_layout *l, struct memory *m, uint64_t *address)
{
	const uint32_t zigzag = jvm_take_number(l, m, address);

	return (zigzag >> 1) ^ -(zigzag & 1);
}

/*
 * The table follows the bytecode, and has steps of the index and the line, in no order. As the JVM
 * does, this takes the first entry for that index, or else the last of those nearest below it.
 */
static uint32_t line_of(const struct jvm_layout *l, uint64_t constant, uint32_t wanted)
{
	enum { HAS_LINES = 1, LONG_STEP = 0xff, ENTRIES_MAX = 1 << 16 };
	struct memory m = { l->subject };
	const uint32_t code_size = memory_u16(&m, constant + l->at[JVM_CONSTANT_CODE_SIZE]);
	uint64_t at = constant + l->at[JVM_CONSTANT_SIZE] + code_size;
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	if (wanted >= code_size ||
	    !(memory_u8(&m, constant + l->at[JVM_CONSTANT_FLAGS]) & HAS_LINES))
		return 0;
	for (size_t n = 0; n < ENTRIES_MAX; n++) {
		const uint8_t step = memory_u8(&m, at++);
		if (step == 0)
			return m.failed ? 0 : best_line;
		index += step == LONG_STEP ? take_signed(l, &m, &at) : step >> 3;
		line += step == LONG_STEP ? take_signed(l, &m, &at) : step & 7U;
		if (index == wanted && !m.failed)
			return line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return 0;
}

static bool is_of_jdk(struct span function)
{
	static const char *const packages[] = { "java.", "javax.", "jdk.", "sun.", "com.sun." };

	ARRAY_EACH(package, packages)
		if (span_starts(function, *package))
			return true;
	return span_has(function, "$$Lambda");
}

static uint32_t read_place(const struct jvm_layout *l, uint64_t constant, uint32_t bytecode_index)
{
	struct memory m = { l->subject };
	const uint64_t pool = memory_u64(&m, constant + l->at[JVM_CONSTANT_POOL]);
	const uint64_t class = memory_u64(&m, pool + l->at[JVM_POOL_CLASS]);
	const uint16_t file_index = memory_u16(&m, jvm_has(l, JVM_POOL_SOURCE_FILE)
							   ? pool + l->at[JVM_POOL_SOURCE_FILE]
							   : class + l->at[JVM_CLASS_SOURCE_FILE]);
	SCOPED(buf) function = { 0 };
	SCOPED(buf) file = { 0 };

	jvm_add_class_name(l, &m, class, &function);
	buf_add_byte(&function, '.');
	jvm_add_pool_text(l, &m, pool, memory_u16(&m, constant + l->at[JVM_CONSTANT_NAME]),
			  &function);
	if (file_index != 0)
		jvm_add_pool_text(l, &m, pool, file_index, &file);
	if (m.failed)
		return NO_PLACE;
	return places_add(&l->subject->places,
			  (struct place){ LANGUAGE_JAVA, buf_span(&function), buf_span(&file),
					  line_of(l, constant, bytecode_index),
					  is_of_jdk(buf_span(&function)) });
}

uint32_t jvm_place_of(struct jvm_methods *all, uint64_t method, uint32_t bytecode_index)
{
	const struct jvm_layout *l = all->layout;
	const uint64_t key[] = { method, bytecode_index };
	uint32_t *place = INDEX_ENTRY(&all->by_bytecode, &all->places, INDEX_KEY(key));
	struct memory m = { l->subject };

	if (place && *place == NO_PLACE)
		*place = read_place(l, memory_u64(&m, method + l->at[JVM_METHOD_CONSTANT]),
				    bytecode_index);
	return place ? *place : NO_PLACE;
}

uint32_t jvm_bytecode_index(const struct jvm_layout *l, uint64_t method, uint64_t address)
{
	struct memory m = { l->subject };
	const uint64_t constant = memory_u64(&m, method + l->at[JVM_METHOD_CONSTANT]);
	const uint64_t index = address - (constant + l->at[JVM_CONSTANT_SIZE]);

	return index < memory_u16(&m, constant + l->at[JVM_CONSTANT_CODE_SIZE]) ? (uint32_t)index
										: JVM_NO_BYTECODE;
}
