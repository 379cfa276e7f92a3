#include "base/data/text.h"

#include <ctype.h>

enum { ESCAPE_BASE = 0xef00, NOT_UTF8 = 0x110000 };

/* Takes one UTF-8 character; or one invalid byte, for which *code is NOT_UTF8. */
static struct span take_character(struct span *rest, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t lead = rest->data[0];
	size_t len = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	uint32_t value = len == 1 ? lead : lead & (0x7fU >> len);
	bool valid = lead < 0x80 || (len > 1 && lead < 0xf8 && len <= rest->len);

	for (size_t i = 1; valid && i < len; i++) {
		valid = (rest->data[i] & 0xc0) == 0x80;
		value = value << 6 | (rest->data[i] & 0x3fU);
	}
	if (!valid || value < least[len] || value >= NOT_UTF8 || (value & ~0x7ffU) == 0xd800) {
		value = NOT_UTF8;
		len = 1;
	}
	const struct span taken = span_slice(*rest, 0, len);
	*rest = span_from(*rest, len);
	*code = value;
	return taken;
}

void text_add_character(struct buf *out, uint32_t code)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	buf_add_byte(out, (uint8_t)(leads[more] | code >> (6 * more)));
	while (more-- > 0)
		buf_add_byte(out, (uint8_t)(0x80 | (code >> (6 * more) & 0x3f)));
}

static bool is_escape(uint32_t code)
{
	return (code & ~0xffU) == ESCAPE_BASE;
}

/* Moves leading printable ASCII, which no escape changes, to `out`. True if any text is left. */
static bool copy_plain(struct buf *out, struct span *rest)
{
	size_t len = 0;

	while (len < rest->len && rest->data[len] >= ' ' && rest->data[len] <= '~')
		len++;
	if (len > 0)
		buf_add(out, span_slice(*rest, 0, len));
	*rest = span_from(*rest, len);
	return rest->len > 0;
}

void text_encode(struct buf *out, struct span bytes)
{
	while (copy_plain(out, &bytes)) {
		uint32_t code = 0;
		const struct span character = take_character(&bytes, &code);
		if (code != 0 && code != NOT_UTF8 && !is_escape(code)) {
			buf_add(out, character);
			continue;
		}
		for (size_t i = 0; i < character.len; i++)
			text_add_character(out, ESCAPE_BASE + (uint32_t)character.data[i]);
	}
}

void text_decode(struct buf *out, struct span text)
{
	while (copy_plain(out, &text)) {
		uint32_t code = 0;
		const struct span character = take_character(&text, &code);
		if (is_escape(code))
			buf_add_byte(out, (uint8_t)code);
		else
			buf_add(out, character);
	}
}

static bool is_inert(uint32_t code)
{
	const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	const bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
			      (code >= 0x2028 && code <= 0x202e) ||
			      (code >= 0x2066 && code <= 0x2069);
	return !control && !reorders && !is_escape(code) && code != NOT_UTF8;
}

void text_printable(struct buf *out, struct span text)
{
	while (copy_plain(out, &text)) {
		uint32_t code = 0;
		const struct span character = take_character(&text, &code);
		if (is_inert(code))
			buf_add(out, character);
		else
			for (size_t i = 0; i < character.len; i++)
				buf_printf(out, "\\x%02x", character.data[i]);
	}
}

static void add_utf16(struct buf *out, struct span units, bool big_endian)
{
	struct cursor c = { .rest = units };
	uint32_t high = 0;
	while (c.rest.len >= 2) {
		const uint32_t unit = (uint32_t)(big_endian ? cursor_be(&c, 2) : cursor_le(&c, 2));
		if ((unit & 0xfc00) == 0xdc00)
			text_add_character(out, 0x10000 + (high << 10 | (unit & 0x3ff)));
		else if ((unit & 0xfc00) != 0xd800)
			text_add_character(out, unit);
		high = unit & 0x3ff;
	}
}

void text_add_units(struct buf *out, struct span units, size_t width)
{
	if (width == 2)
		add_utf16(out, units, false);
	for (size_t n = 0; width == 1 && n < units.len; n++)
		text_add_character(out, units.data[n]);
}

void text_normalize_file(struct buf *out, struct span file)
{
	SCOPED(buf) converted = { 0 };
	const bool big_endian = span_skip(&file, "\xfe\xff");
	if (big_endian || span_skip(&file, "\xff\xfe")) {
		add_utf16(&converted, file, big_endian);
		out->failed = out->failed || converted.failed;
		file = buf_span(&converted);
	}
	while (file.len > 0) {
		uint32_t code = 0;
		const struct span character = take_character(&file, &code);
		if (code == '\r') {
			span_skip(&file, "\n");
			buf_add_byte(out, '\n');
		} else if (code == 0xa0) { /* a no-break space, pasted from a web page */
			buf_add_byte(out, ' ');
		} else if (code != 0xfeff && code != 0x200b) {
			buf_add(out, character);
		}
	}
	if (converted.data)
		explicit_bzero(converted.data, converted.len); /* the file may be a private key */
}

void text_hex(struct buf *out, struct span bytes)
{
	static const uint8_t digits[] = "0123456789abcdef";
	for (size_t i = 0; i < bytes.len; i++) {
		buf_add_byte(out, digits[bytes.data[i] >> 4]);
		buf_add_byte(out, digits[bytes.data[i] & 15]);
	}
}

/* Levenshtein's distance over the first bytes of each, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	enum { COMPARED = 40 };
	const size_t b_len = strnlen(b, COMPARED);
	size_t row[COMPARED + 1];
	for (size_t j = 0; j <= b_len; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < COMPARED; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 0; j < b_len; j++) {
			const bool same = tolower((uint8_t)a[i]) == tolower((uint8_t)b[j]);
			const size_t replaced = diagonal + !same;
			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(diagonal, row[j]) + 1);
		}
	}
	return row[b_len];
}

void suggestion_offer(struct suggestion *s, const char *name)
{
	const bool is_short_for = strlen(s->typed) >= 3 && span_starts(span_of(name), s->typed);
	const size_t distance = MIN(edit_distance(s->typed, name), is_short_for ? 2 : SIZE_MAX);
	if (!s->best || distance < s->distance ||
	    (distance == s->distance && is_short_for && strlen(name) < strlen(s->best))) {
		s->best = name;
		s->distance = distance;
	}
}
