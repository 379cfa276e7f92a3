#include "bundle/writer.h"

#include "base/data/units.h"
#include "base/sys/io.h"
#include "bundle/age/stanza.h"
#include "bundle/custody.h"
#include "bundle/evidence/schema.h"
#include "bundle/reencrypt.h"

static void forget_part(struct bundle_writer *w)
{
	part_writer_release(&w->part);
	buf_release(&w->part_header);
	recipients_release(&w->part_readers);
}

void bundle_writer_release(struct bundle_writer *w)
{
	forget_part(w);
	arena_release(&w->arena);
	document_release(&w->deduplication);
	*w = (struct bundle_writer){ 0 };
}

void bundle_writer_begin(struct bundle_writer *w, struct sink sink, uint64_t time_ns)
{
	*w = (struct bundle_writer){ .container = { .sink = sink, .mtime_s = time_ns / SECOND } };
}

bool bundle_begin_part(struct bundle_writer *w, enum part_id id, const struct recipients *readers,
		       struct err *e)
{
	forget_part(w);
	w->part = (struct part_writer){ .id = id, .mtime_s = w->container.mtime_s };
	w->part_start = w->container.size;

	struct payload_writer *payload = &w->part.frames.payload;
	const uint64_t start = container_next(&w->container);
	if (!payload_writer_begin(payload, w->container.sink, e) ||
	    !age_wrap_available(&w->part_header, &payload->key, readers, &w->part_readers, e))
		return false;
	if (w->part_readers.len < readers->len)
		w->reader_failure = *e;
	payload->offset = start + w->part_header.len;
	return sink_make_room(&payload->sink, payload->offset, e);
}

static bool commit_part(struct bundle_writer *w, struct err *e)
{
	const struct payload_writer *payload = &w->part.frames.payload;
	const struct span hash_lines = buf_span(&payload->hash_lines);
	struct signed_part entry =
		label_part_for(buf_span(&w->part_header), &w->part_readers, &w->arena);

	entry.size = number_of(payload->size);
	entry.blake2b = arena_string(&w->arena, span_of(hash_of(hash_lines).hex));
	/* The next try may have more luck with memory. */
	if (TAKE(w->arena.failed))
		return err_memory(e);
	if (!container_commit_part(&w->container, w->part.id, buf_span(&w->part_header),
				   payload->size, hash_lines, e))
		return false;
	w->parts.of[w->part.id] = entry;
	return true;
}

bool bundle_end_part(struct bundle_writer *w, struct err *e)
{
	return part_finish(&w->part, e) && commit_part(w, e);
}

bool bundle_copy_part(struct bundle_writer *w, const struct part *from,
		      const struct recipients *readers, struct err *e)
{
	SCOPED(payload_view) view = { .payload = &from->payload };
	SCOPED(payload_batch) batch = { 0 };
	struct payload_writer *to = &w->part.frames.payload;

	payload_prefetch(&from->payload, 0, UINT64_MAX);
	return bundle_begin_part(w, from->id, readers, e) &&
	       payload_copy(to, payload_plaintext(&view), 0, from->plain_size, e) &&
	       payload_append(to, (struct span){ 0 }, true, &batch, e) &&
	       payload_write(to, &batch, e) && commit_part(w, e);
}

bool bundle_dedupe_part(struct bundle_writer *w, struct object_sink sink, int temporary,
			struct err *obstacle, struct err *e)
{
	struct container_writer small = { { temporary }, w->container.mtime_s };
	SCOPED(document) record = { .says.type = CUSTODY_DEDUPE };
	SCOPED(part) whole = { 0 };

	if (!bundle_reread_part(w, &whole, obstacle) ||
	    !reencrypt_part(&whole,
			    (struct reencryption){ &w->part_readers, &w->part.objects, sink },
			    &small, &record, obstacle))
		return true;
	if (!container_rewind(&w->container, w->part_start, e) ||
	    (lseek(w->container.sink.fd, (off_t)w->part_start, SEEK_SET) < 0 &&
	     !err_errno(e, "cannot seek in the bundle")) ||
	    !io_copy(temporary, 0, small.size, w->container.sink.fd, e))
		return false;
	w->container.size += small.size;
	w->deduplication = TAKE(record);
	return true;
}

bool bundle_drop_part(struct bundle_writer *w, struct err *e)
{
	w->parts.of[w->part.id] = (struct signed_part){ 0 };
	if (w->part.id == PART_BINARIES)
		document_release(&w->deduplication);
	forget_part(w);
	return container_rewind(&w->container, w->part_start, e);
}

bool bundle_reread_part(struct bundle_writer *w, struct part *out, struct err *e)
{
	struct payload_writer *payload = &w->part.frames.payload;
	out->id = w->part.id;
	out->key = TAKE(payload->key);
	out->hash_lines = TAKE(payload->hash_lines);
	return part_open(out, reader_of_fd(&w->container.sink.fd), payload->offset, payload->size,
			 e);
}

bool bundle_writer_has_part(const struct bundle_writer *w, enum part_id id)
{
	return w->parts.of[id].header_blake2b != NULL;
}

void bundle_forget_parts(struct bundle_writer *w)
{
	w->parts = (struct signed_parts){ 0 };
	document_release(&w->deduplication);
}

static bool finish_deduplicated(struct bundle_writer *w, const struct document *label,
				const struct signer *signer, struct err *e)
{
	struct signed_part *parts = w->deduplication.says.parts.of;

	w->deduplication.says.who = label->says.hostname;
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (id != PART_BINARIES)
			parts[id] = (struct signed_part){ .header_blake2b =
								  w->parts.of[id].header_blake2b,
							  .readers = w->parts.of[id].readers };
	return custody_finish(&w->container,
			      (struct custody_chain){ label, .has_reencrypted_part = true },
			      &w->deduplication, signer, e);
}

bool bundle_finish(struct bundle_writer *w, struct label label, const struct signer *signer,
		   struct err *e)
{
	json_auto_t *whole = NULL;
	SCOPED(document) signed_label = { 0 };

	label.format = number_of(BUNDLE_FORMAT);
	json_auto_t *no_parts = json_object();
	label.parts = w->parts;
	label.parts.unknown = no_parts;
	if (!shape_write(&label_shape, &label, &whole) || !label_check(whole, e))
		return err_memory(e);
	if (!document_sign(whole, signer, LABEL_NAME, &signed_label, e))
		return false;
	if (w->deduplication.says.type == CUSTODY_DEDUPE)
		return finish_deduplicated(w, &signed_label, signer, e);
	return document_write(&w->container, LABEL_NAME, &signed_label, e) &&
	       container_finish(&w->container, e);
}
