#include "base/data/span.h"

struct span span_slice(struct span s, uint64_t offset, uint64_t len)
{
	if (offset >= s.len)
		return (struct span){ 0 };
	return SPAN(s.data + offset, MIN(len, s.len - offset));
}

struct span span_from(struct span s, uint64_t offset)
{
	return span_slice(s, offset, UINT64_MAX);
}

bool span_equal(struct span a, struct span b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

bool span_is(struct span s, const char *text)
{
	return span_equal(s, span_of(text));
}

bool span_starts(struct span s, const char *prefix)
{
	return span_is(span_slice(s, 0, strlen(prefix)), prefix);
}

bool span_ends(struct span s, const char *suffix)
{
	return span_is(span_from(s, subtract_capped(s.len, strlen(suffix))), suffix);
}

bool span_has(struct span s, const char *text)
{
	return s.len > 0 && memmem(s.data, s.len, text, strlen(text));
}

bool span_is_zero(struct span s)
{
	return s.len == 0 || (s.data[0] == 0 && memcmp(s.data, s.data + 1, s.len - 1) == 0);
}

bool span_only(struct span s, const char *allowed)
{
	for (size_t i = 0; i < s.len; i++)
		if (s.data[i] == 0 || !strchr(allowed, s.data[i]))
			return false;
	return s.len > 0;
}

bool span_skip(struct span *s, const char *prefix)
{
	if (!span_starts(*s, prefix))
		return false;
	*s = span_from(*s, strlen(prefix));
	return true;
}

bool span_chop(struct span *s, const char *suffix)
{
	if (!span_ends(*s, suffix))
		return false;
	s->len -= strlen(suffix);
	return true;
}

struct span span_cut(struct span *rest, char delimiter)
{
	const uint8_t *found = rest->len ? memchr(rest->data, delimiter, rest->len) : NULL;
	const struct span piece =
		SPAN(rest->data, found ? (size_t)(found - rest->data) : rest->len);
	*rest = span_from(*rest, piece.len + 1);
	return piece;
}

struct span span_cut_at(struct span *rest, const char *word)
{
	const uint8_t *found =
		rest->len > 0 ? memmem(rest->data, rest->len, word, strlen(word)) : NULL;
	const struct span before =
		span_slice(*rest, 0, found ? (size_t)(found - rest->data) : rest->len);
	*rest = span_from(*rest, before.len + strlen(word));
	return before;
}

struct span span_cut_last(struct span *rest, char delimiter)
{
	const uint8_t *found = rest->len ? memrchr(rest->data, delimiter, rest->len) : NULL;
	const size_t before = found ? (size_t)(found - rest->data) : 0;
	const struct span piece = span_from(*rest, found ? before + 1 : 0);
	rest->len = before;
	return piece;
}

static bool is_space(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static struct span skip_space(struct span s)
{
	size_t n = 0;
	while (n < s.len && is_space(s.data[n]))
		n++;
	return span_from(s, n);
}

struct span span_word(struct span *rest)
{
	const struct span s = skip_space(*rest);
	size_t n = 0;
	while (n < s.len && !is_space(s.data[n]))
		n++;
	*rest = span_from(s, n);
	return SPAN(s.data, n);
}

struct span span_trim(struct span s)
{
	s = skip_space(s);
	while (s.len > 0 && is_space(s.data[s.len - 1]))
		s.len--;
	return s;
}

struct span span_string(struct span s)
{
	return span_cut(&s, '\0');
}

struct span span_field(struct span lines, const char *key)
{
	while (lines.len > 0) {
		struct span line = span_cut(&lines, '\n');
		if (span_skip(&line, key))
			return span_trim(line);
	}
	return (struct span){ 0 };
}

static unsigned digit_value(uint8_t byte)
{
	if (byte >= '0' && byte <= '9')
		return byte - (unsigned)'0';
	const unsigned lower = byte | 0x20U;
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : UINT8_MAX;
}

bool span_to_u64(struct span s, unsigned base, uint64_t *out)
{
	uint64_t value = 0;
	for (size_t i = 0; i < s.len; i++) {
		const unsigned digit = digit_value(s.data[i]);
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (s.len == 0)
		return false;
	*out = value;
	return true;
}

bool span_copy(struct span s, char *into, size_t size)
{
	const size_t len = MIN(s.len, size - 1);
	if (len > 0)
		memmove(into, s.data, len);
	into[len] = '\0';
	return len == s.len;
}

char *span_dup(struct span s)
{
	char *copy = malloc(s.len + 1);
	if (copy)
		span_copy(s, copy, s.len + 1);
	return copy;
}

struct span cursor_take(struct cursor *c, uint64_t len)
{
	c->overrun = c->overrun || len > c->rest.len;
	if (c->overrun)
		return (struct span){ 0 };
	const struct span taken = span_slice(c->rest, 0, len);
	c->rest = span_from(c->rest, len);
	return taken;
}

uint64_t cursor_le(struct cursor *c, size_t width)
{
	const struct span bytes = cursor_take(c, width);
	uint64_t value = 0;
	for (size_t i = bytes.len; i > 0; i--)
		value = value << 8 | bytes.data[i - 1];
	return value;
}

uint64_t cursor_be(struct cursor *c, size_t width)
{
	const struct span bytes = cursor_take(c, width);
	uint64_t value = 0;
	for (size_t i = 0; i < bytes.len; i++)
		value = value << 8 | bytes.data[i];
	return value;
}
