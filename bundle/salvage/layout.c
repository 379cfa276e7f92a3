#include "bundle/salvage/layout.h"

#include "base/sys/io.h"

/* More than an index can list. */
enum { ITEMS_MAX = 1 << 17 };

/* Reads the plaintext that has a proof, and remembers the weakest that it has relied on. */
struct proved_text {
	struct part *part;
	const struct proofs *proofs;
	enum proof weakest;
};

static bool read_proved(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct proved_text *t = context;
	const enum proof proof = proofs_of(t->proofs, offset, len);

	if (proof == PROOF_NONE)
		return err_set(e, ERR_DAMAGED, "its end is damaged");
	t->weakest = proof_weaker(t->weakest, proof);
	return reader_read(payload_plaintext(&t->part->view.payload), offset, into, len, e);
}

/* Adds the whole frames at the start of `packed` to the table, and takes them out of `packed`. */
static bool take_frames(struct seek_table *table, struct part_view *view, struct err *e)
{
	struct span rest = buf_span(&view->packed);

	for (size_t len = 0; !ZSTD_isError(len = ZSTD_findFrameCompressedSize(rest.data, rest.len));
	     rest = span_from(rest, len)) {
		const size_t plain_size = ZSTD_decompressDCtx(view->zstd, view->plain.data,
							      view->plain.len, rest.data, len);
		if (ZSTD_isError(plain_size) || plain_size == 0)
			break;
		if (!seek_table_add(table, plain_size, len, e))
			return false;
	}
	buf_drop_front(&view->packed, view->packed.len - rest.len);
	return true;
}

/* Adds what the start of a frame, in `packed`, decodes to, up to `limit` bytes. */
static bool take_cut_frame(struct seek_table *table, struct part_view *view, size_t limit,
			   struct err *e)
{
	const size_t len = MIN(part_view_decode_start(view), limit);

	if (len == 0)
		return true;
	if (!seek_table_add(table, len, view->packed.len, e))
		return false;
	table->items[table->len - 1].is_cut = true;
	return true;
}

static bool follow_frames(struct proved_text *t, struct part_view *view, struct err *e)
{
	const uint64_t size = proofs_run(t->proofs, 0, t->proofs->plain_size);

	for (uint64_t at = 0; at < size && view->packed.len <= ZSTD_compressBound(FRAME_SIZE_MAX);
	     at += AGE_CHUNK_SIZE) {
		if (!reader_add((struct reader){ read_proved, t }, at,
				MIN(size - at, AGE_CHUNK_SIZE), &view->packed, e))
			return false;
		if (!take_frames(&t->part->table, view, e))
			return false;
	}
	return take_cut_frame(&t->part->table, view, FRAME_SIZE_MAX, e);
}

/* Splits each damaged frame in two where the damage starts. The first may have a core's headers. */
static bool split_frames(struct part *p, const struct proofs *proofs, struct part_view *view,
			 struct err *e)
{
	SCOPED(seek_table) whole = TAKE(p->table);

	VEC_EACH(f, &whole) {
		const uint64_t good = proofs_run(proofs, f->packed_offset, f->packed_size);
		buf_truncate(&view->packed, 0);
		if (good > 0 && good < f->packed_size &&
		    (!reader_add(payload_plaintext(&p->view.payload), f->packed_offset, good,
				 &view->packed, e) ||
		     !take_cut_frame(&p->table, view, f->plain_size - 1, e)))
			return false;
		const uint64_t taken = seek_table_plain_size(&p->table) - f->plain_offset;
		if (!seek_table_add(&p->table, f->plain_size - taken,
				    f->packed_size - (taken > 0 ? good : 0), e))
			return false;
	}
	return true;
}

/* `has_table` says whether the frames are those of the part's own seek table. */
static bool find_frames(struct proved_text *t, bool *has_table, struct err *e)
{
	struct part *p = t->part;
	SCOPED(part_view) view = { .zstd = ZSTD_createDCtx() };

	if (!view.zstd || !buf_extend(&view.plain, FRAME_SIZE_MAX))
		return err_memory(e);
	/* The last bytes of a part that is cut short are whatever the process had there. */
	*has_table = !p->payload.is_cut && seek_table_parse((struct reader){ read_proved, t },
							    t->proofs->plain_size, &p->table, e);
	if (!*has_table && !p->payload.is_cut && !err_is_damage(e))
		return false;
	if (!(*has_table ? split_frames(p, t->proofs, &view, e) : follow_frames(t, &view, e)))
		return false;
	VEC_EACH(frame, &p->table)
		frame->proof = proofs_of(t->proofs, frame->packed_offset, frame->packed_size);
	p->tar_size = *has_table ? seek_table_plain_size(&p->table) : TAR_FILE_MAX;
	return true;
}

/* Lists the entries from their own headers. ERR_DAMAGED leaves those that came before it. */
static bool follow_entries(struct part *p, struct err *e)
{
	const struct path index = path_format("%s" INDEX_SUFFIX, part_name(p->id));

	part_forget_items(p);
	for (uint64_t at = 0; p->items.len < ITEMS_MAX;) {
		SCOPED(tar_entry) entry = { 0 };
		if (!part_parse_at(p, at, &entry, e))
			return false;
		struct span name = buf_span(&entry.name);
		if (name.len == 0 || span_is(name, index.text))
			return true;
		if (entry.type == TAR_FOLDER)
			span_chop(&name, "/");
		if (!part_add_item(p, name,
				   (struct part_item){ .offset = at,
						       .end = entry.next_offset,
						       .size = entry.size },
				   e))
			return false;
		at = entry.next_offset;
	}
	return err_set(e, ERR_DAMAGED, "it has too many entries");
}

static bool do_without_index(struct proved_text *t, struct damage_log *log, struct err *e)
{
	struct part *p = t->part;
	const bool has_all = follow_entries(p, e);
	const struct part_item *last = VEC_LAST(&p->items);

	if (!has_all && !err_is_damage(e))
		return false;
	if (!has_all && !last)
		return err_set(e, ERR_DAMAGED, "neither its index nor its first entry can be read");
	if (!has_all)
		damage_note(log, (struct damage){
					 DAMAGE_LOST, part_name(p->id),
					 .why = arena_printf(&log->arena,
							     "its index, and any files after %s",
							     last->name) });
	VEC_EACH(item, &p->items)
		t->weakest = proof_weaker(t->weakest, part_proof_at(p, item->offset));
	return true;
}

bool layout_salvage(struct part *p, const struct proofs *proofs, struct damage_log *log,
		    struct err *e)
{
	struct proved_text text = { p, proofs, PROOF_SIGNATURE };
	bool has_table = false;

	if (!find_frames(&text, &has_table, e))
		return false;
	if (has_table && part_read_index(p, e))
		text.weakest = proof_weaker(text.weakest, part_proof_at(p, p->tar_size - 1));
	else if ((has_table && !err_is_damage(e)) || !do_without_index(&text, log, e))
		return false;
	if (proofs->has_signed_hashes && text.weakest != PROOF_SIGNATURE)
		damage_note(log,
			    (struct damage){ DAMAGE_UNSIGNED, part_name(p->id),
					     .why = "the list of its files, and their places" });
	return true;
}
