#include "analysis/sandboxed/go/functions.h"

/* Offsets in a function's record. Two arrays follow it: its pcdata, and its funcdata. */
enum {
	RECORD_NAME = 4,
	RECORD_FRAME_SIZES = 16,
	RECORD_FILES = 20,
	RECORD_LINES = 24,
	RECORD_PCDATA_COUNT = 28,
	RECORD_UNIT = 32,
};
/* These count back from the record's end. */
enum { RECORD_ID = 4, RECORD_FLAGS = 3, RECORD_FUNCDATA_COUNT = 1 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };

static const struct format {
	size_t record_size;
	size_t node_size, node_id, node_name, node_caller_pc; /* in a tree of inlined calls */
} format_of_19 = { 40, 20, 2, 12, 16 }, format_from_20 = { 44, 16, 0, 4, 8 };

static const struct format *format_of(const struct go_binary *b)
{
	return b->minor == 19 ? &format_of_19 : &format_from_20;
}

static uint32_t u32_at(struct span bytes, uint64_t offset)
{
	return (uint32_t)span_le(bytes, offset, sizeof(uint32_t));
}

static struct span text_at(const struct go_binary *b, uint64_t address)
{
	enum { TEXT_LEN_MAX = 1 << 16 };

	return span_string(span_slice(go_binary_bytes(b, address), 0, TEXT_LEN_MAX));
}

/* For each function the index has its offset in the text, and that of its record. */
enum { INDEX_ENTRY_SIZE = 8, INDEX_RECORD = 4 };

static bool read_function(const struct go_binary *b, struct span index, uint64_t n,
			  struct go_function *out)
{
	const struct span entry = span_from(index, n * INDEX_ENTRY_SIZE);
	const struct span record = go_binary_bytes(b, b->functions + u32_at(entry, INDEX_RECORD));
	const size_t size = format_of(b)->record_size;

	if (entry.len <= INDEX_ENTRY_SIZE || record.len < size ||
	    u32_at(record, 0) != u32_at(entry, 0))
		return false;
	*out = (struct go_function){
		.binary = b,
		.code = { b->text.start + u32_at(entry, 0),
			  b->text.start + u32_at(entry, INDEX_ENTRY_SIZE) },
		.record = record,
		.name = text_at(b, b->function_names + u32_at(record, RECORD_NAME)),
		.id = (uint8_t)span_le(record, size - RECORD_ID, 1),
		.flags = (uint8_t)span_le(record, size - RECORD_FLAGS, 1),
	};
	return true;
}

bool go_function_at(const struct go_binary *b, uint64_t pc, struct go_function *out)
{
	const struct span index = go_binary_bytes(b, b->function_index);
	uint64_t low = 0, high = b->function_count;
	struct go_function f;

	while (low + 1 < high) {
		const uint64_t middle = low + (high - low) / 2;
		if (b->text.start + u32_at(index, middle * INDEX_ENTRY_SIZE) <= pc)
			low = middle;
		else
			high = middle;
	}
	if (!read_function(b, index, low, &f) || !go_range_has(f.code, pc))
		return false;
	*out = f;
	return true;
}

bool go_function_named(const struct go_binary *b, const char *name, struct go_function *out)
{
	const struct span index = go_binary_bytes(b, b->function_index);
	struct go_function f;

	for (uint64_t n = 0; n < b->function_count && read_function(b, index, n, &f); n++)
		if (span_is(f.name, name)) {
			*out = f;
			return true;
		}
	return false;
}

/*
 * A table has pairs of steps: of the value, in zigzag form, and of the pc up to which that value
 * holds. Gives -1 if there is no table, or if it ends before `pc`.
 */
static int32_t value_at(const struct go_function *f, uint32_t table, uint64_t pc)
{
	struct cursor c = cursor_at(go_binary_bytes(f->binary, f->binary->pc_values + table), 0);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = f->code.start; table != 0;) {
		const uint32_t step = go_take_varint(&c);
		if (step == 0 && end != f->code.start)
			break;
		value += (step >> 1) ^ -(step & 1);
		end += go_take_varint(&c) * go_pc_unit(f->binary);
		if (c.overrun)
			break;
		if (pc < end)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_function_frame_size(const struct go_function *f, uint64_t pc)
{
	return value_at(f, u32_at(f->record, RECORD_FRAME_SIZES), pc);
}

static struct span file_at(const struct go_function *f, uint64_t pc)
{
	const struct go_binary *b = f->binary;
	const int32_t number = value_at(f, u32_at(f->record, RECORD_FILES), pc);
	const uint64_t entry = (uint64_t)u32_at(f->record, RECORD_UNIT) + (uint32_t)number;
	const uint32_t name = u32_at(go_binary_bytes(b, b->units), entry * sizeof name);

	return number < 0 || name == UINT32_MAX ? (struct span){ 0 }
						: text_at(b, b->file_names + name);
}

/* Sets `node` only if a call is inlined at `pc`. False if the tables contradict each other. */
static bool find_inlined_call(const struct go_function *f, uint64_t pc, struct span *node)
{
	const struct format *format = format_of(f->binary);
	const struct span arrays = span_from(f->record, format->record_size);
	const uint64_t pcdata_count = u32_at(f->record, RECORD_PCDATA_COUNT);

	if (pcdata_count <= PCDATA_INLINE_INDEX ||
	    span_le(f->record, format->record_size - RECORD_FUNCDATA_COUNT, 1) <=
		    FUNCDATA_INLINE_TREE)
		return true;
	const int32_t n = value_at(f, u32_at(arrays, PCDATA_INLINE_INDEX * sizeof(uint32_t)), pc);
	const uint32_t tree = u32_at(arrays, (pcdata_count + FUNCDATA_INLINE_TREE) * sizeof tree);
	if (n < 0)
		return true;
	*node = span_slice(go_binary_bytes(f->binary, f->binary->function_data + tree),
			   (uint64_t)n * format->node_size, format->node_size);
	return tree != UINT32_MAX && node->len == format->node_size;
}

bool go_function_call_at(const struct go_function *f, uint64_t pc, struct go_call *out)
{
	const struct go_binary *b = f->binary;
	const struct format *format = format_of(b);
	const int32_t line = value_at(f, u32_at(f->record, RECORD_LINES), pc);
	struct span node = { 0 };

	if (!go_range_has(f->code, pc) || !find_inlined_call(f, pc, &node))
		return false;
	*out = (struct go_call){ f->name, file_at(f, pc), (uint32_t)MAX(line, 0), f->id };
	if (node.len > 0) {
		out->function = text_at(b, b->function_names + u32_at(node, format->node_name));
		out->id = (uint8_t)span_le(node, format->node_id, 1);
		out->caller_pc = f->code.start + u32_at(node, format->node_caller_pc);
	}
	return true;
}
