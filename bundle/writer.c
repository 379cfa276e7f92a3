#include "bundle/writer.h"

#include "base/data/units.h"
#include "base/sys/io.h"
#include "bundle/age/stanza.h"
#include "bundle/evidence/schema.h"

static void forget_part(struct bundle_writer *w)
{
	part_writer_release(&w->part);
	buf_release(&w->part_header);
	json_decref(TAKE(w->part_readers));
}

void bundle_writer_release(struct bundle_writer *w)
{
	forget_part(w);
	json_decref(w->parts);
	*w = (struct bundle_writer){ 0 };
}

bool bundle_writer_begin(struct bundle_writer *w, struct sink sink, uint64_t time_ns, struct err *e)
{
	*w = (struct bundle_writer){ .container = { .sink = sink, .mtime_s = time_ns / SECOND },
				     .parts = json_object() };
	return w->parts || err_memory(e);
}

bool bundle_begin_part(struct bundle_writer *w, enum part_id id, const struct recipients *readers,
		       struct err *e)
{
	forget_part(w);
	w->part = (struct part_writer){ .id = id, .mtime_s = w->container.mtime_s };
	w->part_start = w->container.size;
	w->part_readers = label_readers(readers);

	struct payload_writer *payload = &w->part.frames.payload;
	const uint64_t start = container_next(&w->container);
	if (!payload_writer_begin(payload, w->container.sink, e) ||
	    !age_wrap(&w->part_header, &payload->key, readers, e))
		return false;
	payload->offset = start + w->part_header.len;
	return sink_make_room(&payload->sink, payload->offset, e) &&
	       io_write_at(payload->sink.fd, start, buf_span(&w->part_header), e);
}

bool bundle_end_part(struct bundle_writer *w, struct err *e)
{
	const struct payload_writer *payload = &w->part.frames.payload;
	const char *name = part_name(w->part.id);
	if (!part_finish(&w->part, e) ||
	    !container_commit(&w->container, path_format("%s" PART_SUFFIX, name).text,
			      w->part_header.len + payload->size, e) ||
	    !container_add(&w->container, path_format("%s" BLOCKS_SUFFIX, name).text,
			   buf_span(&payload->hash_lines), e))
		return false;

	const struct hash hash = hash_of(buf_span(&payload->hash_lines));
	json_auto_t *entry =
		json_pack("{s:I,s:s}", "size", (json_int_t)payload->size, "blake2b", hash.hex);
	json_auto_t *header = label_header_entry(buf_span(&w->part_header), w->part_readers);
	if (json_object_update(entry, header) != 0 || json_object_set(w->parts, name, entry) != 0)
		return err_memory(e);
	return true;
}

bool bundle_drop_part(struct bundle_writer *w, struct err *e)
{
	json_object_del(w->parts, part_name(w->part.id));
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
	return json_object_get(w->parts, part_name(id)) != NULL;
}

void bundle_forget_parts(struct bundle_writer *w)
{
	json_object_clear(w->parts);
}

bool bundle_finish(struct bundle_writer *w, struct label label, const struct signer *signer,
		   struct err *e)
{
	json_auto_t *whole = NULL;
	SCOPED(document) signed_label = { 0 };

	label.format = number_of(BUNDLE_FORMAT);
	if (!shape_write(&label_shape, &label, &whole) ||
	    json_object_set(whole, "parts", w->parts) != 0 || !label_check(whole, e))
		return err_memory(e);
	return document_sign(whole, signer, LABEL_NAME, &signed_label, e) &&
	       document_write(&w->container, LABEL_NAME, &signed_label, e) &&
	       container_finish(&w->container, e);
}
