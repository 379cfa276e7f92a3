#include "bundle/handover.h"

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "bundle/age/stanza.h"
#include "bundle/evidence/schema.h"

uint64_t handover_size(const struct bundle *b, const struct handover *h)
{
	uint64_t size = b->size + 4 * KIB;
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct member *m = container_find(
			&b->container, path_format("%s" PART_SUFFIX, part_name(id)).text);
		size -= m && h->actions[id] == PART_DROPPED ? m->size : 0;
	}
	return size;
}

static bool copy_payload(const struct payload *payload, struct sink sink, uint64_t to,
			 struct err *e)
{
	SCOPED(payload_view) view = { .payload = payload };
	SCOPED_FREE uint8_t *block = malloc(PAYLOAD_BLOCK_SIZE);
	if (!block)
		return err_memory(e);
	payload_prefetch(payload, 0, UINT64_MAX);
	for (uint64_t at = 0; at < payload->size; at += PAYLOAD_BLOCK_SIZE) {
		const size_t len = MIN(PAYLOAD_BLOCK_SIZE, payload->size - at);
		if (!payload_read_sealed(&view, at, block, len, e) ||
		    !sink_make_room(&sink, to + at + len, e) ||
		    !io_write_at(sink.fd, to + at, SPAN(block, len), e))
			return false;
	}
	return true;
}

static struct texts texts_of_readers(const struct recipients *readers, struct arena *arena)
{
	struct texts texts = { 0 };

	VEC_EACH(reader, readers)
		LIST_PUSH(arena, &texts, reader->text);
	return texts;
}

/* Also lists the part in `record`. */
static bool copy_part(const struct bundle *b, const struct handover *h, enum part_id id,
		      struct container_writer *w, struct document *record, struct err *e)
{
	SCOPED(sealed_part) part = { 0 };
	SCOPED(age_key) key = { 0 };
	SCOPED(buf) fresh = { 0 };
	const bool is_readdressed = h->actions[id] == PART_READDRESSED;
	if (!bundle_sealed_part(b, id, &part, e))
		return false;
	if (is_readdressed && (!h->keys.unlock(h->keys.context, &part.header, &key, e) ||
			       !age_wrap(&fresh, &key, h->readers[id], e)))
		return err_about(e, "the %s part", part_name(id));
	const struct span header = buf_span(is_readdressed ? &fresh : &part.header_text);
	record->says.parts.of[id] = (struct signed_part){
		.header_blake2b = arena_string(&record->arena, span_of(hash_of(header).hex)),
		.readers = is_readdressed ? texts_of_readers(h->readers[id], &record->arena)
					  : bundle_part_entry(b, id)->readers,
	};
	const uint64_t start = container_next(w);
	return io_write_at(w->sink.fd, start, header, e) &&
	       copy_payload(&part.payload, w->sink, start + header.len, e) &&
	       container_commit(w, path_format("%s" PART_SUFFIX, part_name(id)).text,
				header.len + part.payload.size, e) &&
	       container_add(w, path_format("%s" BLOCKS_SUFFIX, part_name(id)).text,
			     buf_span(&part.hash_lines), e);
}

/* The next custody record, as yet with no parts. */
static struct label begin_record(const struct bundle *b, const struct handover *h, uint64_t now_ns,
				 struct arena *arena)
{
	const struct hash previous = hash_of(buf_span(&bundle_latest(b)->text));

	return (struct label){
		.type = h->type,
		.id = b->label.says.id,
		.n = number_of(b->custody.len + 1),
		.previous = arena_string(arena, span_of(previous.hex)),
		.time = arena_string(arena, span_of(moment_phrase(now_ns).text)),
		.who = text_or(h->who, ""),
		.reason = text_or(h->reason, ""),
		.parts.unknown = shape_empty_object(arena),
	};
}

static bool write_record(struct container_writer *w, struct document *record,
			 const struct signer *signer, struct err *e)
{
	const struct path name = path_format(CUSTODY_FORMAT, (size_t)record->says.n.value);
	SCOPED(document) signed_record = { 0 };

	if (record->arena.failed || !shape_write(&label_shape, &record->says, &record->json))
		return err_memory(e);
	return document_sign(record->json, signer, name.text, &signed_record, e) &&
	       document_write(w, name.text, &signed_record, e);
}

bool handover_write(const struct bundle *b, const struct handover *h, const struct signer *signer,
		    struct sink sink, struct err *e)
{
	const uint64_t now = clock_ns(CLOCK_REALTIME);
	struct container_writer w = { .sink = sink, .mtime_s = now / SECOND };
	SCOPED(document) record = { 0 };

	if (b->custody.len >= CUSTODY_MAX)
		return err_set(e, E2BIG, "it has the limit of %d custody records already",
			       CUSTODY_MAX);
	record.says = begin_record(b, h, now, &record.arena);
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (h->actions[id] != PART_DROPPED && bundle_part_entry(b, id) &&
		    !copy_part(b, h, id, &w, &record, e))
			return false;
	if (!document_write(&w, LABEL_NAME, &b->label, e))
		return false;
	for (size_t i = 0; i < b->custody.len; i++)
		if (!document_write(&w, path_format(CUSTODY_FORMAT, i + 1).text,
				    &b->custody.items[i], e))
			return false;
	return write_record(&w, &record, signer, e) && container_finish(&w, e);
}
