#include "analysis/sandboxed/python/lines.h"

/* Up to 3.9: each pair of bytes is a step in the code, and then a step in the lines. */
static int64_t line_by_steps(struct cursor c, int64_t line, uint64_t offset)
{
	for (uint64_t at = 0; c.rest.len >= 2;) {
		at += cursor_le(&c, 1);
		if (at > offset)
			break;
		line += (int8_t)cursor_le(&c, 1);
	}
	return line;
}

/* 3.10: each pair is the length of a range of code, and the step to that range's line. */
static int64_t line_by_ranges(struct cursor c, int64_t line, uint64_t offset)
{
	enum { NO_LINE = -128 };

	for (uint64_t end = 0; c.rest.len >= 2;) {
		end += cursor_le(&c, 1);
		const int8_t step = (int8_t)cursor_le(&c, 1);
		line += step == NO_LINE ? 0 : step;
		if (end > offset)
			return step == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Each byte has six bits of the number, and a flag for more. The number's lowest bit is its sign.
 */
static int64_t take_signed(struct cursor *c)
{
	enum { MORE = 0x40 };
	uint64_t value = 0, byte = MORE;

	for (unsigned shift = 0; byte & MORE && shift < 36; shift += 6) {
		byte = cursor_le(c, 1);
		value |= (byte & (MORE - 1)) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: only an entry's first byte has the top bit. It gives the form and the length. */
static int64_t line_by_locations(struct cursor c, int64_t line, uint64_t offset)
{
	enum { FIRST = 0x80, ONE_LINE = 10, NO_COLUMN = 13, LONG = 14, NONE = 15, UNIT_BYTES = 2 };

	for (uint64_t end = 0; c.rest.len > 0;) {
		const uint64_t byte = cursor_le(&c, 1);
		const int64_t form = (int64_t)(byte >> 3 & 0xf);
		if (!(byte & FIRST))
			continue;
		if (form == NO_COLUMN || form == LONG)
			line += take_signed(&c);
		else if (form >= ONE_LINE && form < NO_COLUMN)
			line += form - ONE_LINE;
		end += ((byte & 7) + 1) * UNIT_BYTES;
		if (end > offset)
			return form == NONE || c.overrun ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(const struct python_line_table *table, uint64_t offset)
{
	const struct cursor c = cursor_at(table->bytes, 0);
	const int64_t line = table->minor <= 9	  ? line_by_steps(c, table->first_line, offset)
			     : table->minor == 10 ? line_by_ranges(c, table->first_line, offset)
						  : line_by_locations(c, table->first_line, offset);

	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
