/* Keeping arbitrary bytes as text: in JSON, on a terminal, and as people save their files. */
#pragma once

#include "base/data/buf.h"

/*
 * The reversible escape. Valid UTF-8 stands for itself; any other byte B becomes the
 * private-use character U+EF00 + B, and so do NUL and each byte of a character in that range.
 */
void text_encode(struct buf *out, struct span bytes);
void text_decode(struct buf *out, struct span text);

/*
 * Adds the bytes of `text` so that they are inert on a terminal or in a log: control characters,
 * direction overrides, the escape's own characters and bytes that are not UTF-8 are spelled as
 * \xNN.
 */
void text_printable(struct buf *out, struct span text);

/* Turns a text file into UTF-8 with LF line ends and no byte order mark. Reads UTF-16 too. */
void text_normalize_file(struct buf *out, struct span file);

/* Prints one message for the user, as printf formats it. */
typedef void text_printer(const char *format, ...) PRINTF(1, 2);

/* Adds a code point in UTF-8. */
void text_add_character(struct buf *out, uint32_t code);
/* Adds, in UTF-8, text that is Latin-1 if `width` is 1, and little-endian UTF-16 if it is 2. */
void text_add_units(struct buf *out, struct span units, size_t width);
void text_hex(struct buf *out, struct span bytes);

/* Tracks which of several names is the nearest to a mistyped one. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL until a name has been offered */
	size_t distance;
};

void suggestion_offer(struct suggestion *s, const char *name);
