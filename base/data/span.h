/*
 * Untrusted bytes. A span borrows them; a cursor reads binary records from one, and the
 * `span_` functions read text. Nothing else does pointer arithmetic on input.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

struct span {
	const uint8_t *data;
	size_t len;
};

#define SPAN(pointer, length) ((struct span){ (const uint8_t *)(pointer), (length) })
#define SPAN_OF_ARRAY(array) SPAN(array, sizeof(array))
/* The arguments for a "%.*s". `span` is evaluated more than once, so it must be a variable. */
#define SPAN_ARG(span) SPAN_ARG_UP_TO(span, INT32_MAX)
/* For quoting input in a message. */
#define SPAN_ARG_SHORT(span) SPAN_ARG_UP_TO(span, 70)
#define SPAN_ARG_UP_TO(span, max) \
	(int)MIN((&(span))->len, max), (span).len ? (const char *)(span).data : ""

static inline struct span span_of(const char *text)
{
	return SPAN(text, text ? strlen(text) : 0);
}

/* The part of [offset, offset + len) that lies inside `s`. */
struct span span_slice(struct span s, uint64_t offset, uint64_t len);
struct span span_from(struct span s, uint64_t offset);

bool span_equal(struct span a, struct span b);
bool span_is(struct span s, const char *text);
bool span_starts(struct span s, const char *prefix);
bool span_ends(struct span s, const char *suffix);
bool span_has(struct span s, const char *text);
bool span_is_zero(struct span s);
/* Whether `s` is not empty and has only bytes from `allowed`. */
bool span_only(struct span s, const char *allowed);

/* These remove the prefix or suffix if `s` has it, and return whether it did. */
bool span_skip(struct span *s, const char *prefix);
bool span_chop(struct span *s, const char *suffix);

/* Returns what precedes the first `delimiter`, or all if none, and leaves what follows it. */
struct span span_cut(struct span *rest, char delimiter);
/* As span_cut, with a string as the delimiter. */
struct span span_cut_at(struct span *rest, const char *word);
/* Returns what follows the last `delimiter`, or all if none, and leaves what precedes it. */
struct span span_cut_last(struct span *rest, char delimiter);
/* Returns the next run of bytes that are not white space. */
struct span span_word(struct span *rest);
struct span span_trim(struct span s);
/* What precedes the first NUL. */
struct span span_string(struct span s);
/* In lines of "KEY value", the trimmed value on the first line that starts with `key`. */
struct span span_field(struct span lines, const char *key);

/* The whole span must be digits of `base`, and fit. */
MUST_USE bool span_to_u64(struct span s, unsigned base, uint64_t *out);

/* Copies `s` as a string, cut to fit. Returns whether all of `s` fitted. */
bool span_copy(struct span s, char *into, size_t size);
/* A copy that the caller frees; NULL if memory runs out. */
char *span_dup(struct span s);

/* An overrun is permanent and reads as zeros: check once for each record, before using a value. */
struct cursor {
	struct span rest;
	bool overrun;
};

static inline struct cursor cursor_at(struct span s, uint64_t offset)
{
	return (struct cursor){ span_from(s, offset), offset > s.len };
}

struct span cursor_take(struct cursor *c, uint64_t len);
/* Unsigned integers of 1 to 8 bytes. */
uint64_t cursor_le(struct cursor *c, size_t width);
uint64_t cursor_be(struct cursor *c, size_t width);

static inline uint32_t cursor_le32(struct cursor *c)
{
	return (uint32_t)cursor_le(c, 4);
}

/* The little-endian integer at `offset`, or 0 past the end. */
static inline uint64_t span_le(struct span s, uint64_t offset, size_t width)
{
	struct cursor c = cursor_at(s, offset);
	return cursor_le(&c, width);
}
