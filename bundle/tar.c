#include "bundle/tar.h"

#include <inttypes.h>
#include <stdio.h>

struct field {
	uint16_t at, len;
};

static const struct field NAME = { 0, 100 }, MODE = { 100, 8 }, UID = { 108, 8 }, GID = { 116, 8 },
			  SIZE = { 124, 12 }, MTIME = { 136, 12 }, CHECKSUM = { 148, 8 },
			  LINK = { 157, 100 }, MAGIC = { TAR_MAGIC_AT, 8 }, PREFIX = { 345, 155 };

enum { TYPE_AT = 156, TYPE_PAX = 'x', PAX_MAX = 16 * 1024 };

#define OCTAL_MAX UINT64_C(077777777777)

void extents_release(struct extents *x)
{
	VEC_RELEASE(x);
}

uint64_t extents_total(const struct extents *x)
{
	const struct extent *last = VEC_LAST(x);
	return last ? last->stored_at + last->len : 0;
}

bool extents_add(struct extents *x, uint64_t offset, uint64_t len, struct err *e)
{
	struct extent *last = VEC_LAST(x);
	if (last && last->offset + last->len == offset) {
		last->len += len;
		return true;
	}
	const struct extent next = { offset, len, extents_total(x) };
	return len == 0 || VEC_PUSH(x, e, next);
}

static uint64_t checksum_of(const uint8_t block[TAR_BLOCK])
{
	uint32_t sum = CHECKSUM.len * (uint32_t)' ';
	for (size_t i = 0; i < TAR_BLOCK; i++)
		sum += block[i];
	for (size_t i = 0; i < CHECKSUM.len; i++)
		sum -= block[CHECKSUM.at + i];
	return sum;
}

static void put_text(uint8_t *block, struct field f, const char *text)
{
	span_copy(span_of(text), (char *)block + f.at, f.len);
}

static void put_octal(uint8_t *block, struct field f, uint64_t value)
{
	for (size_t i = f.len - 1U; i > 0; i--, value >>= 3)
		block[f.at + i - 1] = (uint8_t)('0' + (value & 7));
}

static void add_block(struct buf *out, const struct tar_header *h, uint8_t type, uint64_t size)
{
	uint8_t block[TAR_BLOCK] = { [TYPE_AT] = type };
	put_text(block, NAME, h->name);
	put_text(block, LINK, h->link);
	put_octal(block, MODE, h->executable || h->type == TAR_FOLDER ? 0700 : 0600);
	put_octal(block, UID, 0);
	put_octal(block, GID, 0);
	put_octal(block, SIZE, size <= OCTAL_MAX ? size : 0);
	put_octal(block, MTIME, MIN(h->mtime_s, OCTAL_MAX));
	memcpy(block + MAGIC.at, "ustar\00000", MAGIC.len);
	put_octal(block, CHECKSUM, checksum_of(block));
	buf_add(out, SPAN_OF_ARRAY(block));
}

static void add_record(struct buf *pax, const char *key, const char *value)
{
	const size_t rest = strlen(key) + strlen(value) + strlen(" =\n");
	size_t len = rest + 1; /* a record's length includes its own digits */
	while (len != rest + (size_t)snprintf(NULL, 0, "%zu", len))
		len++;
	buf_printf(pax, "%zu %s=%s\n", len, key, value);
}

static void add_number_record(struct buf *pax, const char *key, uint64_t value, int width)
{
	char digits[24];
	snprintf(digits, sizeof digits, "%0*" PRIu64, width, value);
	add_record(pax, key, digits);
}

/* GNU's sparse format 1.0. The empty last extent gives a trailing hole its length. */
static void format_sparse(struct buf *pax, struct buf *map, const struct tar_header *h)
{
	add_record(pax, "GNU.sparse.major", "1");
	add_record(pax, "GNU.sparse.minor", "0");
	add_record(pax, "GNU.sparse.name", h->name);
	add_number_record(pax, "GNU.sparse.realsize", h->size, 1);
	buf_printf(map, "%zu\n", h->extents->len + 1);
	VEC_EACH(x, h->extents)
		buf_printf(map, "%" PRIu64 "\n%" PRIu64 "\n", x->offset, x->len);
	buf_printf(map, "%" PRIu64 "\n0\n", h->size);
	buf_pad(map, TAR_BLOCK);
}

void tar_format(struct buf *out, const struct tar_header *h)
{
	SCOPED(buf) pax = { 0 };
	SCOPED(buf) map = { 0 };
	struct tar_header plain = *h;
	if (h->extents && extents_total(h->extents) < h->size) {
		format_sparse(&pax, &map, h);
		/* Seen only by a tar without sparse support. */
		plain.name = "GNUSparseFile.0/sparse";
		plain.size = map.len + extents_total(h->extents);
	} else if (strlen(h->name) >= NAME.len) {
		add_record(&pax, "path", h->name);
	}
	if (h->link && strlen(h->link) >= LINK.len)
		add_record(&pax, "linkpath", h->link);
	if (h->fixed_length || plain.size > OCTAL_MAX)
		add_number_record(&pax, "size", plain.size, 20);
	if (pax.len > 0) {
		add_block(out, &(struct tar_header){ .name = "PaxHeader" }, TYPE_PAX, pax.len);
		buf_pad(&pax, TAR_BLOCK);
		buf_add(out, buf_span(&pax));
	}
	add_block(out, &plain, (uint8_t)h->type, plain.size);
	buf_add(out, buf_span(&map));
	out->failed = out->failed || pax.failed || map.failed;
}

void tar_entry_release(struct tar_entry *entry)
{
	buf_release(&entry->name);
	buf_release(&entry->link);
	extents_release(&entry->extents);
}

/* An entry as far as it has been read. */
struct parser {
	struct reader archive;
	uint64_t archive_size, offset;
	uint8_t block[TAR_BLOCK];
	uint64_t stored_size;
	bool has_pax_size, is_sparse;
	struct tar_entry *entry;
};

static bool malformed(const struct parser *p, const char *what, struct err *e)
{
	return err_set(e, ERR_DAMAGED, "%s at byte %" PRIu64 " is malformed", what,
		       p->offset - TAR_BLOCK);
}

static bool next_block(struct parser *p, struct err *e)
{
	if (add_capped(p->offset, TAR_BLOCK) > p->archive_size)
		return err_set(e, ERR_DAMAGED, "it is cut short");
	p->offset += TAR_BLOCK;
	return reader_read(p->archive, p->offset - TAR_BLOCK, p->block, TAR_BLOCK, e);
}

static struct span get_text(const struct parser *p, struct field f)
{
	return span_string(SPAN(p->block + f.at, f.len));
}

static bool get_number(const struct parser *p, struct field f, uint64_t *out)
{
	if (p->block[f.at] != 0x80)
		return span_to_u64(span_trim(get_text(p, f)), 8, out);
	/* GNU tar's form for what octal cannot hold. */
	struct cursor c = cursor_at(SPAN_OF_ARRAY(p->block), f.at + 1U);
	const bool fits = f.len > 8 && span_is_zero(cursor_take(&c, f.len - 9U));
	*out = cursor_be(&c, 8);
	return fits;
}

static bool check_header(struct parser *p, uint64_t *size, struct err *e)
{
	uint64_t checksum = 0;
	if (!span_starts(get_text(p, MAGIC), TAR_MAGIC) || !get_number(p, CHECKSUM, &checksum) ||
	    checksum != checksum_of(p->block) || !get_number(p, SIZE, size))
		return malformed(p, "the tar header", e);
	return true;
}

static bool apply_record(struct parser *p, struct span key, struct span value)
{
	struct buf *text = NULL;
	if (span_is(key, "path") || span_is(key, "GNU.sparse.name"))
		text = &p->entry->name;
	else if (span_is(key, "linkpath"))
		text = &p->entry->link;
	else if (span_is(key, "size"))
		return p->has_pax_size = span_to_u64(value, 10, &p->stored_size);
	else if (span_is(key, "GNU.sparse.realsize"))
		return p->is_sparse = span_to_u64(value, 10, &p->entry->size);
	else if (span_is(key, "GNU.sparse.major"))
		return span_is(value, "1");
	else /* Other sparse formats would make stock tar see other content than we do. */
		return !span_starts(key, "GNU.sparse.") || span_is(key, "GNU.sparse.minor");
	if (text->len > 0 || span_string(value).len != value.len)
		return false;
	buf_add(text, value);
	return true;
}

static bool parse_pax(struct parser *p, uint64_t size, struct err *e)
{
	SCOPED(buf) text = { 0 };
	if (size > PAX_MAX)
		return malformed(p, "the pax header", e);
	while (text.len < size && !text.failed) {
		if (!next_block(p, e))
			return false;
		buf_add(&text, SPAN(p->block, MIN(size - text.len, TAR_BLOCK)));
	}
	for (struct cursor c = { .rest = buf_span(&text) }; c.rest.len > 0;) {
		struct span ahead = c.rest;
		uint64_t len = 0;
		const bool counted = span_to_u64(span_cut(&ahead, ' '), 10, &len);
		struct span record = cursor_take(&c, len);
		span_cut(&record, ' ');
		const struct span key = span_cut(&record, '=');
		if (!counted || !span_chop(&record, "\n") || !apply_record(p, key, record))
			return malformed(p, "the pax header", e);
	}
	return buf_check(&text, e);
}

/* Reads one line of the sparse map; `rest` is what is left of the current block. */
static bool next_map_number(struct parser *p, struct cursor *rest, uint64_t *out, struct err *e)
{
	uint8_t digits[20];
	for (size_t len = 0; len < sizeof digits; len++) {
		if (rest->rest.len == 0) {
			if (!next_block(p, e))
				return false;
			rest->rest = SPAN_OF_ARRAY(p->block);
		}
		digits[len] = (uint8_t)cursor_le(rest, 1);
		if (digits[len] == '\n')
			return span_to_u64(SPAN(digits, len), 10, out) ||
			       malformed(p, "the sparse map", e);
	}
	return malformed(p, "the sparse map", e);
}

static bool parse_sparse_map(struct parser *p, struct err *e)
{
	struct cursor rest = { 0 };
	const uint64_t data_end = p->offset + p->stored_size;
	uint64_t count = 0;
	if (!next_map_number(p, &rest, &count, e))
		return false;
	if (count > TAR_EXTENTS_MAX + 1 || p->entry->size > TAR_FILE_MAX)
		return err_set(e, ERR_DAMAGED, "a sparse file is past the limits of the format");
	for (uint64_t end = 0; count > 0; count--) {
		uint64_t offset = 0;
		uint64_t len = 0;
		if (!next_map_number(p, &rest, &offset, e) || !next_map_number(p, &rest, &len, e))
			return false;
		if (offset < end || add_capped(offset, len) > p->entry->size)
			return malformed(p, "the sparse map", e);
		if (!extents_add(&p->entry->extents, offset, len, e))
			return false;
		end = offset + len;
	}
	return p->offset + extents_total(&p->entry->extents) == data_end ||
	       malformed(p, "the sparse map", e);
}

static void take_fields(const struct parser *p, struct tar_entry *entry)
{
	const struct span prefix = get_text(p, PREFIX);
	const struct span name = get_text(p, NAME);
	if (entry->name.len == 0 && prefix.len > 0 && span_is(get_text(p, MAGIC), TAR_MAGIC))
		buf_printf(&entry->name, "%.*s/%.*s", SPAN_ARG(prefix), SPAN_ARG(name));
	if (entry->name.len == 0)
		buf_add(&entry->name, name);
	if (entry->link.len == 0)
		buf_add(&entry->link, get_text(p, LINK));
	entry->type = p->block[TYPE_AT] ? p->block[TYPE_AT] : TAR_FILE;
	uint64_t number = 0;
	entry->executable = get_number(p, MODE, &number) && (number & 0100);
	entry->mtime_s = get_number(p, MTIME, &number) ? MIN(number, OCTAL_MAX) : 0;
}

static bool parse_entry(struct parser *p, struct err *e)
{
	uint64_t size = 0;
	if (!check_header(p, &size, e))
		return false;
	if (p->block[TYPE_AT] == TYPE_PAX &&
	    (!parse_pax(p, size, e) || !next_block(p, e) || !check_header(p, &size, e)))
		return false;
	if (!p->has_pax_size)
		p->stored_size = size;
	take_fields(p, p->entry);
	if (!buf_check(&p->entry->name, e) || !buf_check(&p->entry->link, e))
		return false;
	if (p->entry->name.len == 0 || (p->entry->type != TAR_FILE && p->stored_size > 0))
		return malformed(p, "the tar header", e);
	if (p->stored_size > p->archive_size - p->offset)
		return err_set(e, ERR_DAMAGED, "it is cut short in %s", buf_text(&p->entry->name));
	p->entry->next_offset = p->offset + round_up(p->stored_size, TAR_BLOCK);
	if (p->is_sparse)
		return parse_sparse_map(p, e);
	p->entry->size = p->stored_size;
	return extents_add(&p->entry->extents, 0, p->stored_size, e);
}

bool tar_parse(struct reader archive, uint64_t size, uint64_t offset, struct tar_entry *out,
	       struct err *e)
{
	SCOPED(tar_entry) entry = { 0 };
	struct parser p = { archive, size, offset, .entry = &entry };
	if (!next_block(&p, e) || (!span_is_zero(SPAN_OF_ARRAY(p.block)) && !parse_entry(&p, e)))
		return false;
	entry.data_offset = p.offset;
	*out = TAKE(entry);
	return true;
}
