#include "bundle/part/reader.h"

#include "base/data/json.h"
#include "base/data/units.h"
#include "base/sys/io.h"

void part_view_release(struct part_view *v)
{
	payload_view_release(&v->payload);
	ZSTD_freeDCtx(v->zstd);
	buf_release(&v->packed);
	buf_release(&v->plain);
	*v = (struct part_view){ 0 };
}

void part_forget_items(struct part *p)
{
	VEC_EACH(item, &p->items)
		free(item->name);
	VEC_RELEASE(&p->items);
}

void part_release(struct part *p)
{
	part_view_release(&p->view);
	part_forget_items(p);
	seek_table_release(&p->table);
	buf_release(&p->hash_lines);
	age_key_release(&p->key);
	if (p->original)
		original_release(p->original);
	free(p->original);
	fd_release(&p->temporary);
	*p = (struct part){ 0 };
}

struct part_view part_view_of(const struct part *p)
{
	return (struct part_view){ .table = &p->table,
				   .payload.payload = &p->payload,
				   .fills_losses = p->fills_losses };
}

enum proof part_proof_at(const struct part *p, uint64_t offset)
{
	const struct seek_frame *f = seek_table_find(&p->table, offset);
	return f ? f->proof : PROOF_NONE;
}

size_t part_view_decode_start(struct part_view *v)
{
	enum { WINDOW_LOG_MAX = 23 }; /* more than a frame can use */
	ZSTD_inBuffer in = { v->packed.data, v->packed.len };
	ZSTD_outBuffer out = { v->plain.data, v->plain.len };
	ZSTD_DCtx_reset(v->zstd, ZSTD_reset_session_only);
	ZSTD_DCtx_setParameter(v->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
	return ZSTD_isError(ZSTD_decompressStream(v->zstd, &out, &in)) ? 0 : out.pos;
}

static bool load_frame(struct part_view *v, const struct seek_frame *f, struct err *e)
{
	v->frame = NULL;
	buf_truncate(&v->packed, 0);
	buf_truncate(&v->plain, 0);
	if (!v->zstd)
		v->zstd = ZSTD_createDCtx();
	if (!v->zstd || !buf_extend(&v->plain, f->plain_size))
		return err_memory(e);
	if (!reader_add(payload_plaintext(&v->payload), f->packed_offset, f->packed_size,
			&v->packed, e))
		return false;
	/* Decoding in one call uses no window but `plain`, whatever the frame asks for. */
	const size_t len = f->is_cut ? part_view_decode_start(v)
				     : ZSTD_decompressDCtx(v->zstd, v->plain.data, v->plain.len,
							   v->packed.data, v->packed.len);
	if (len != f->plain_size)
		return err_set(e, ERR_DAMAGED, "a frame does not hold what the seek table says");
	v->frame = f;
	return true;
}

bool part_peek(struct part_view *v, uint64_t offset, struct span *out, struct err *e)
{
	static const uint8_t zeros[4 * KIB];
	const struct seek_frame *f = seek_table_find(v->table, offset);
	if (v->fills_losses && (!f || f->proof == PROOF_NONE)) {
		*out = span_slice(SPAN_OF_ARRAY(zeros), 0,
				  f ? f->plain_offset + f->plain_size - offset : sizeof zeros);
		return true;
	}
	if (!f)
		return err_set(e, ERR_DAMAGED, "an entry runs past the end");
	if (f->proof == PROOF_NONE)
		return err_set(e, ERR_DAMAGED, "a frame that it needs is damaged");
	if (v->frame != f && !load_frame(v, f, e))
		return false;
	*out = span_from(buf_span(&v->plain), offset - f->plain_offset);
	return true;
}

static bool read_tar(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	for (size_t done = 0; done < len;) {
		struct span bytes = { 0 };
		if (!part_peek(context, offset + done, &bytes, e))
			return false;
		bytes = span_slice(bytes, 0, len - done);
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

bool part_parse_at(struct part *p, uint64_t offset, struct tar_entry *out, struct err *e)
{
	return tar_parse((struct reader){ read_tar, &p->view }, p->tar_size, offset, out, e);
}

bool part_add_item(struct part *p, struct span name, struct part_item item, struct err *e)
{
	if (name.len >= PATH_MAX || !path_is_confined(name))
		return err_set(e, ERR_DAMAGED, "the name '%.*s' leads outside its folder",
			       SPAN_ARG_UP_TO(name, 200));
	item.name = span_dup(name);
	if (item.name && VEC_PUSH(&p->items, e, item))
		return true;
	free(item.name);
	return err_memory(e);
}

/* A table has at least one frame, and the last is the index's. */
static uint64_t index_offset(const struct part *p)
{
	return p->table.items[p->table.len - 1].plain_offset;
}

static bool add_index_line(struct part *p, struct span line, struct err *e)
{
	json_auto_t *parsed = NULL;
	SCOPED(buf) name = { 0 };
	struct part_item item = { .end = index_offset(p) };
	if (line.len > 8 * PATH_MAX)
		return err_set(e, ERR_DAMAGED, "its index is malformed");
	if (!json_parse(line, &parsed, e))
		return err_about(e, "its index");
	json_get_bytes(parsed, "name", &name);
	if (!buf_check(&name, e))
		return false;
	struct part_item *previous = VEC_LAST(&p->items);
	if (!json_get_count(parsed, "offset", &item.offset) ||
	    !json_get_count(parsed, "size", &item.size) ||
	    (previous ? item.offset <= previous->offset : item.offset != 0))
		return err_set(e, ERR_DAMAGED, "its index is malformed");
	if (previous)
		previous->end = item.offset;
	return part_add_item(p, buf_span(&name), item, e);
}

bool part_read_index(struct part *p, struct err *e)
{
	SCOPED(tar_entry) entry = { 0 };
	struct span text = { 0 };
	if (!part_parse_at(p, index_offset(p), &entry, e))
		return false;
	if (!span_is(buf_span(&entry.name), path_format("%s" INDEX_SUFFIX, part_name(p->id)).text))
		return err_set(e, ERR_DAMAGED, "its last frame is not its index");
	if (!part_peek(&p->view, entry.data_offset, &text, e))
		return false;
	for (text = span_slice(text, 0, entry.size); text.len > 0;)
		if (!add_index_line(p, span_cut(&text, '\n'), e))
			return false;
	return true;
}

bool part_open(struct part *p, struct reader file, uint64_t offset, uint64_t size, struct err *e)
{
	p->payload = (struct payload){ file, offset, size, buf_span(&p->hash_lines), &p->key };
	p->view = part_view_of(p);
	if (!payload_start(&p->payload, &p->key, &p->plain_size, e) ||
	    !seek_table_parse(payload_plaintext(&p->view.payload), p->plain_size, &p->table, e))
		return false;
	p->tar_size = seek_table_plain_size(&p->table);
	return part_read_index(p, e);
}

const struct part_item *part_find(const struct part *p, const char *name)
{
	VEC_EACH(item, &p->items)
		if (strcmp(item->name, name) == 0)
			return item;
	return NULL;
}

static bool entry_from_index(const struct part_item *item, struct tar_entry *entry, struct err *e)
{
	*entry = (struct tar_entry){ .type = TAR_FILE,
				     .size = item->size,
				     .data_offset = item->data_offset,
				     .next_offset = item->end };
	buf_add_text(&entry->name, item->name);
	return buf_check(&entry->name, e) && extents_add(&entry->extents, 0, item->size, e);
}

bool part_stat(struct part *p, const struct part_item *item, struct tar_entry *out, struct err *e)
{
	SCOPED(tar_entry) entry = { 0 };
	if (!(item->data_offset > 0 ? entry_from_index(item, &entry, e)
				    : part_parse_at(p, item->offset, &entry, e)))
		return false;
	struct span name = buf_span(&entry.name);
	if (entry.type == TAR_FOLDER)
		span_chop(&name, "/");
	/* Entries lie back to back: none can hide between two, and none can be extracted twice. */
	if (!span_is(name, item->name) || entry.size != item->size ||
	    entry.next_offset != item->end)
		return err_set(e, ERR_DAMAGED, "its index does not match its entry %s", item->name);
	*out = TAKE(entry);
	return true;
}

void part_file_release(struct part_file *f)
{
	tar_entry_release(&f->entry);
}

bool part_file_open_partial(struct part *p, const char *name, struct part_file *out, struct err *e)
{
	SCOPED(part_file) f = { .part = p };
	const struct part_item *item = part_find(p, name);
	if (!item)
		return err_set(e, ENOENT, "the %s part has no %s", part_name(p->id), name);
	if (!part_stat(p, item, &f.entry, e))
		return false;
	if (f.entry.type != TAR_FILE)
		return err_set(e, ERR_DAMAGED, "%s is not a regular file", name);
	*out = TAKE(f);
	return true;
}

bool part_file_open(struct part *p, const char *name, struct part_file *out, struct err *e)
{
	const struct part_item *item = part_find(p, name);
	if (item && item->is_partial)
		return err_set(e, ENODATA, "some of %s is lost", name);
	return part_file_open_partial(p, name, out, e);
}

static bool read_file(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct part_file *f = context;
	const struct extents *all = &f->entry.extents;
	if (offset + len > f->entry.size)
		return err_set(e, ENODATA, "%s ends early", buf_text(&f->entry.name));
	memset(into, 0, len);
	const struct extent *floor = VEC_FLOOR(all, offset, offset);
	for (size_t i = floor ? (size_t)(floor - all->items) : 0; i < all->len; i++) {
		const struct extent *x = &all->items[i];
		const uint64_t start = MAX(offset, x->offset);
		const uint64_t end = MIN(offset + len, x->offset + x->len);
		if (start >= offset + len)
			break;
		if (start < end &&
		    !read_tar(&f->part->view,
			      f->entry.data_offset + x->stored_at + start - x->offset,
			      into + (start - offset), end - start, e))
			return false;
	}
	return true;
}

struct reader part_file_reader(struct part_file *f)
{
	return (struct reader){ read_file, f };
}

bool part_read(struct part *p, const char *name, size_t limit, struct buf *out, struct err *e)
{
	SCOPED(part_file) f = { 0 };
	if (!part_file_open(p, name, &f, e))
		return false;
	if (f.entry.size > limit)
		return err_set(e, ERR_DAMAGED, "%s is larger than the limit of %s", name,
			       size_phrase(limit).text);
	return reader_add(part_file_reader(&f), 0, f.entry.size, out, e);
}
