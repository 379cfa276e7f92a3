#include "bundle/handover.h"

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "bundle/age/stanza.h"
#include "bundle/custody.h"
#include "bundle/reencrypt.h"

uint64_t handover_size(const struct bundle *b, const struct handover *h)
{
	uint64_t size = b->size + 4 * KIB;
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct member *m = container_find(
			&b->container, path_format("%s" PART_SUFFIX, part_name(id)).text);
		size -= m && h->actions[id] == PART_DROPPED ? m->size : 0;
	}
	VEC_EACH(object, bundle_objects(b))
		size = add_capped(size, h->actions[PART_BINARIES] > PART_KEPT ? object->size : 0);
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

struct copying {
	const struct bundle *bundle;
	const struct handover *how;
	struct container_writer writer;
	struct document record;
	bool has_reencrypted_part;
};

static void copying_release(struct copying *c)
{
	document_release(&c->record);
}

static bool write_part(struct copying *c, enum part_id id, struct span header,
		       const struct payload *payload, struct err *e)
{
	return copy_payload(payload, c->writer.sink, container_next(&c->writer) + header.len, e) &&
	       container_commit_part(&c->writer, id, header, payload->size, payload->hash_lines, e);
}

static bool readdress(struct copying *c, enum part_id id, const struct age_key *key,
		      struct buf *header, struct err *e)
{
	if (!age_wrap(header, key, c->how->readers[id], e))
		return false;
	c->record.says.parts.of[id] =
		label_part_for(buf_span(header), c->how->readers[id], &c->record.arena);
	return true;
}

static bool copy_as_stored(struct copying *c, enum part_id id, struct err *e)
{
	const struct unlocker keys = c->how->keys;
	const struct signed_part *entry = bundle_part_entry(c->bundle, id);
	SCOPED(sealed_part) part = { 0 };
	SCOPED(age_key) key = { 0 };
	SCOPED(buf) fresh = { 0 };

	if (!bundle_sealed_part(c->bundle, id, &part, e))
		return false;
	c->record.says.parts.of[id] = (struct signed_part){ .header_blake2b = entry->header_blake2b,
							    .readers = entry->readers };
	if (c->how->actions[id] == PART_READDRESSED &&
	    !(keys.unlock(keys.context, &part.header, &key, e) &&
	      readdress(c, id, &key, &fresh, e)))
		return err_about(e, "the %s part", part_name(id));
	if (!write_part(c, id, buf_span(fresh.len > 0 ? &fresh : &part.header_text), &part.payload,
			e))
		return false;
	if (!bundle_is_reencrypted(c->bundle, id))
		return true;
	c->has_reencrypted_part = true;
	return container_add(&c->writer,
			     path_format("%s" ORIGINAL_BLOCKS_SUFFIX, part_name(id)).text,
			     buf_span(&part.original_hash_lines), e);
}

/* The part becomes again what the host wrote. */
static bool copy_original(struct copying *c, const struct part *part, struct err *e)
{
	const struct signed_part *first = &c->bundle->label.says.parts.of[part->id];
	SCOPED(buf) header = { 0 };

	if (!readdress(c, part->id, &part->key, &header, e))
		return false;
	c->record.says.parts.of[part->id].size = first->size;
	c->record.says.parts.of[part->id].blake2b = first->blake2b;
	return write_part(c, part->id, buf_span(&header), &part->payload, e);
}

static bool renew_secrets(const struct objects *old, struct span seed, struct objects *out,
			  struct err *e)
{
	VEC_EACH(object, old) {
		struct object *fresh = objects_add(out);
		if (!fresh)
			return err_memory(e);
		*fresh = (struct object){ .offset = object->offset, .len = object->len };
		age_derive(fresh->secret, seed, span_of(object->hash.hex), "inquest/object/rekey");
	}
	return true;
}

static bool copy_part(struct copying *c, enum part_id id, struct err *e)
{
	const struct handover *h = c->how;
	const enum part_action action = h->actions[id];
	SCOPED(part) part = { 0 };
	SCOPED(objects) objects = { 0 };

	if (action == PART_KEPT ||
	    (action == PART_READDRESSED && bundle_payload_entry(c->bundle, id)->objects.len == 0))
		return copy_as_stored(c, id, e);
	if (!bundle_open_part(c->bundle, id, h->keys, &part, e))
		return false;
	/* After a rekey, the host's file key must open no copy again. */
	if (action == PART_READDRESSED && !bundle_has_step(c->bundle, CUSTODY_REKEY))
		return copy_original(c, &part, e);
	c->has_reencrypted_part = true;
	return (action == PART_READDRESSED || !part.original ||
		renew_secrets(&part.original->objects, h->object_seed, &objects, e)) &&
	       reencrypt_part(&part, (struct reencryption){ h->readers[id], &objects, h->objects },
			      &c->writer, &c->record, e);
}

bool handover_write(const struct bundle *b, const struct handover *h, const struct signer *signer,
		    struct sink sink, struct err *e)
{
	SCOPED(copying) c = { b,
			      h,
			      { .sink = sink, .mtime_s = clock_ns(CLOCK_REALTIME) / SECOND } };

	c.record.says = (struct label){
		.type = h->type, .who = h->who, .reason = h->reason, .escrow = h->escrow
	};
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (h->actions[id] != PART_DROPPED && bundle_part_entry(b, id) &&
		    !copy_part(&c, id, e))
			return false;
	const struct custody_chain chain = { &b->label, b->custody.items, b->custody.len,
					     c.has_reencrypted_part };
	return custody_finish(&c.writer, chain, &c.record, signer, e);
}
