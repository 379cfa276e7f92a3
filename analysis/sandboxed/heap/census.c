#include "analysis/sandboxed/heap/census.h"

void census_add_table(struct census *c, enum heap_kind kind, const struct counts *rows,
		      uint64_t free_bytes, census_namer *name, const void *context)
{
	buf_add_byte(c->answer, (uint8_t)kind);
	buf_add_le(c->answer, free_bytes, 8);
	VEC_EACH(row, rows) {
		SCOPED(buf) text = { 0 };
		if (row->count > 0)
			name(context, row->key, &text);
		if (text.len == 0)
			continue;
		message_add_text(c->answer, span_slice(buf_span(&text), 0, NAME_LEN_MAX));
		buf_add_le(c->answer, row->count, 8);
		buf_add_le(c->answer, row->bytes, 8);
	}
	message_add_text(c->answer, (struct span){ 0 });
}
