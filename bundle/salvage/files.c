#include "bundle/salvage/files.h"

#include "bundle/elf/core.h"

/* One file, while its damage is noted. */
struct assessment {
	struct damage_log *log;
	bool notes_unsigned; /* false if that has been said of the whole part or file */
	const char *name;
	struct part_file file;
	struct core_layout layout; /* if the file is the core, and its headers are there */
	bool is_core;
};

static void assessment_release(struct assessment *a)
{
	part_file_release(&a->file);
	core_layout_release(&a->layout);
}

static bool is_core(const struct part *p, const struct part_item *item)
{
	return p->id == PART_MEMORY && strcmp(item->name, "core") == 0;
}

/* Where the run of frames ends that have the same proof as the byte at `offset` of the tar. */
static uint64_t run_end(const struct part *p, uint64_t offset, uint64_t limit)
{
	const enum proof proof = part_proof_at(p, offset);

	while (offset < limit && part_proof_at(p, offset) == proof) {
		const struct seek_frame *f = seek_table_find(&p->table, offset);
		offset = f ? f->plain_offset + f->plain_size : limit;
	}
	return MIN(offset, limit);
}

static bool is_all(const struct part *p, uint64_t start, uint64_t end, enum proof proof)
{
	return part_proof_at(p, start) == proof && run_end(p, start, end) == end;
}

/* Where a stored byte of an entry, at `offset` of the tar, belongs in its file. */
static uint64_t place_in_file(const struct tar_entry *entry, uint64_t offset)
{
	const uint64_t stored_at = offset - entry->data_offset;
	const struct extent *x = VEC_FLOOR(&entry->extents, stored_at, stored_at);

	return x->offset + stored_at - x->stored_at;
}

static void note_range(const struct assessment *a, enum damage_kind kind, uint64_t start,
		       uint64_t end)
{
	const struct segment *notes = &a->layout.notes;
	SCOPED(arena) arena = { 0 };
	struct damage d = { kind, part_name(a->file.part->id), a->name, number_of(start),
			    number_of(end - start) };

	VEC_EACH(s, &a->layout.loads) {
		const uint64_t from = MAX(start, s->offset);
		const uint64_t to = MIN(end, add_capped(s->offset, s->stored));
		if (from < to)
			LIST_PUSH(&arena, &d.addresses,
				  (struct missing_range){ address_of(s->address + from - s->offset),
							  address_of(s->address + to - s->offset),
							  from, to - from });
	}
	if (a->is_core && !a->layout.arch)
		d.why = "the addresses are unknown, since its ELF headers cannot be read";
	else if (MAX(start, notes->offset) < MIN(end, add_capped(notes->offset, notes->stored)))
		d.why = "its notes, with the threads' registers, lie there";
	damage_note(a->log, d);
	a->log->arena.failed = a->log->arena.failed || arena.failed;
}

/* Returns whether any range is lost. */
static bool note_ranges(const struct assessment *a)
{
	const struct tar_entry *entry = &a->file.entry;
	const uint64_t end = entry->data_offset + extents_total(&entry->extents);
	bool has_loss = false;

	for (uint64_t at = entry->data_offset, next = 0; at < end; at = next) {
		const enum proof proof = part_proof_at(a->file.part, at);
		next = run_end(a->file.part, at, end);
		has_loss = has_loss || proof == PROOF_NONE;
		if (proof == PROOF_NONE || (proof == PROOF_CIPHER && a->notes_unsigned))
			note_range(a, proof == PROOF_NONE ? DAMAGE_LOST : DAMAGE_UNSIGNED,
				   place_in_file(entry, at), place_in_file(entry, next - 1) + 1);
	}
	return has_loss;
}

/*
 * The index gives the place of a file whose header is lost, unless the file is sparse. A plain file
 * has one header or three, and a large one starts a frame.
 */
static bool place_without_header(const struct part *p, struct part_item *item)
{
	const uint64_t start = subtract_capped(item->end, round_up(item->size, TAR_BLOCK));
	const struct seek_frame *f = seek_table_find(&p->table, start);

	if (item->size == 0 || !f || f->plain_offset != start ||
	    (start != item->offset + TAR_BLOCK && start != item->offset + UINT64_C(3) * TAR_BLOCK))
		return false;
	item->data_offset = start;
	return true;
}

/* The entry that has the item's content: its own, or that of the file to which it is a link. */
static bool find_content(struct part *p, struct part_item *item, struct tar_entry *out,
			 struct err *e)
{
	SCOPED(tar_entry) entry = { 0 };

	if (part_proof_at(p, item->offset) == PROOF_NONE && !place_without_header(p, item))
		return err_set(e, ERR_DAMAGED, "its tar header is damaged");
	if (!part_stat(p, item, &entry, e))
		return false;
	if (entry.type != TAR_HARD_LINK) {
		*out = TAKE(entry);
		return true;
	}
	const struct part_item *target = part_find(p, buf_text(&entry.link));
	return target ? part_stat(p, target, out, e)
		      : err_set(e, ERR_DAMAGED, "it is a link to a file that is lost");
}

/* ERR_DAMAGED says that the whole file is lost. */
static bool assess(struct part *p, struct part_item *item, bool has_signed_hashes,
		   struct damage_log *log, struct err *e)
{
	SCOPED(assessment) a = { log, has_signed_hashes, item->name, .file.part = p };
	const struct tar_entry *entry = &a.file.entry;

	if (!find_content(p, item, &a.file.entry, e))
		return false;
	const uint64_t stored = extents_total(&entry->extents);
	if (stored > 0 && is_all(p, entry->data_offset, entry->data_offset + stored, PROOF_NONE))
		return err_set(e, ERR_DAMAGED, "all its bytes are damaged or missing");
	/* A header says where each byte of its file belongs. */
	if (has_signed_hashes && item->data_offset == 0 &&
	    !is_all(p, item->offset, MAX(entry->data_offset, item->offset + TAR_BLOCK),
		    PROOF_SIGNATURE)) {
		damage_note(log, (struct damage){ DAMAGE_UNSIGNED, part_name(p->id), item->name });
		a.notes_unsigned = false;
	}
	a.is_core = is_core(p, item);
	if (a.is_core)
		ignore_result(core_read_layout(part_file_reader(&a.file), &a.layout, ERR_IGNORED));
	item->is_partial = note_ranges(&a);
	return true;
}

/* Adds the item to the part, or notes that it is lost. */
static bool keep(struct part *p, struct part_item item, const struct proofs *proofs,
		 struct damage_log *log, struct err *e)
{
	if (assess(p, &item, proofs->has_signed_hashes, log, e))
		return part_add_item(p, span_of(item.name), item, e);
	return damage_note_error(log, (struct damage){ DAMAGE_LOST, part_name(p->id), item.name },
				 e);
}

/* Without the list of its holes a core's pages have no addresses, but they can still be searched.
 */
static bool keep_unplaced(struct part *p, const struct part_item *core, const struct proofs *proofs,
			  struct damage_log *log, struct err *e)
{
	char name[] = "core.unplaced";
	uint64_t start = core->offset + TAR_BLOCK;

	if (part_proof_at(p, start) == PROOF_NONE)
		start = run_end(p, start, core->end);
	if (start >= core->end)
		return true;
	return keep(p,
		    (struct part_item){ name, start, core->end, core->end - start,
					.data_offset = start },
		    proofs, log, e);
}

bool files_salvage(struct part *p, const struct proofs *proofs, struct damage_log *log,
		   struct err *e)
{
	SCOPED(part) listed = { .items = TAKE(p->items) };

	VEC_EACH(item, &listed.items) {
		SCOPED(tar_entry) entry = { 0 };
		if (!keep(p, *item, proofs, log, e))
			return false;
		const bool is_unplaced = is_core(p, item) && !part_find(p, item->name) &&
					 !part_stat(p, item, &entry, ERR_IGNORED);
		if (is_unplaced && !keep_unplaced(p, item, proofs, log, e))
			return false;
	}
	return true;
}
