#include "bundle/label.h"

#include <inttypes.h>

#include "base/sys/io.h"
#include "bundle/evidence/schema.h"
#include "bundle/object.h"
#include "bundle/part/id.h"

/* Room for the longest list of readers, three times over. */
#define DOCUMENT_MAX (512 * KIB)
#define SIGNATURE_MAX (4 * KIB)

void document_release(struct document *d)
{
	buf_release(&d->text);
	buf_release(&d->signature);
	json_decref(d->json);
	arena_release(&d->arena);
	*d = (struct document){ 0 };
}

static bool read_typed(struct document *d, struct err *e)
{
	shape_read(&label_shape, d->json, &d->arena, &d->says);
	d->has_malformed_escrow = json_at(d->json, "escrow") && !d->says.escrow.is_known;
	/* A key has one spelling: one that is written with the escape of text.h is no key. */
	if (!json_text_is(d->json, "signer", d->says.signer))
		d->says.signer = NULL;
	return arena_check(&d->arena, e);
}

bool document_read(const struct container *c, const char *name, struct document *out, struct err *e)
{
	SCOPED(document) d = { 0 };
	if (!container_read(c, name, DOCUMENT_MAX, &d.text, e) ||
	    !container_read(c, path_format("%s" SIGNATURE_SUFFIX, name).text, SIGNATURE_MAX,
			    &d.signature, e))
		return false;
	if (!json_parse(buf_span(&d.text), &d.json, e))
		return err_about(e, "%s", name);
	if (!read_typed(&d, e))
		return false;
	*out = TAKE(d);
	return true;
}

bool document_verify(const struct document *d, const char *name, struct err *e)
{
	return minisign_verify(d->says.signer, buf_span(&d->text), buf_span(&d->signature), e) ||
	       err_about(e, "%s", name);
}

bool document_sign(json_t *json, const struct signer *signer, const char *name,
		   struct document *out, struct err *e)
{
	SCOPED(document) d = { .json = json_incref(json) };
	if (json_object_set_new(json, "signer", json_string(signer->public_key)) != 0)
		return err_memory(e);
	json_format(&d.text, json, JSON_INDENT(1));
	if (!buf_check(&d.text, e))
		return false;
	if (d.text.len > DOCUMENT_MAX)
		return err_set(e, EFBIG, "%s would be larger than the format allows", name);
	minisign_sign(&d.signature, signer, buf_span(&d.text), name);
	if (!buf_check(&d.signature, e) || !read_typed(&d, e))
		return false;
	*out = TAKE(d);
	return true;
}

bool document_write(struct container_writer *w, const char *name, const struct document *d,
		    struct err *e)
{
	return container_add(w, name, buf_span(&d->text), e) &&
	       container_add(w, path_format("%s" SIGNATURE_SUFFIX, name).text,
			     buf_span(&d->signature), e);
}

static bool is_hex(const json_t *object, const char *key, size_t len)
{
	const struct span text = span_of(json_text(object, key));
	return text.len == len && span_only(text, "0123456789abcdef");
}

bool label_check(const json_t *label, struct err *e)
{
	const uint64_t format = json_count_or(label, "format", 0);
	if (format > BUNDLE_FORMAT)
		return err_set(e, ENOTSUP,
			       "it is of format %" PRIu64
			       ", in a form that this inquest does not read; use a newer one",
			       format);
	const json_t *parts = json_object_get(label, "parts");
	bool valid = format == BUNDLE_FORMAT && is_hex(label, "id", BUNDLE_ID_LEN) &&
		     json_text(label, "kind") && json_text(label, "time") && json_is_object(parts);
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const json_t *part = json_object_get(parts, part_name(id));
		valid = valid && (!part || (json_count_or(part, "size", 0) > 0 &&
					    is_hex(part, "blake2b", HASH_HEX_LEN) &&
					    is_hex(part, "header_blake2b", HASH_HEX_LEN)));
	}
	return valid || err_set(e, ERR_DAMAGED, "its label lacks a key that it must have");
}

static bool record_is_well_formed(const json_t *record)
{
	return is_hex(record, "id", BUNDLE_ID_LEN) && is_hex(record, "previous", HASH_HEX_LEN) &&
	       json_text(record, "type") && json_is_object(json_at(record, "parts"));
}

static bool part_is_well_formed(const json_t *record, enum part_id id)
{
	const json_t *part = json_at(json_at(record, "parts"), part_name(id));
	const json_t *objects = json_at(part, "objects");

	JSON_EACH(object, objects)
		if (!is_hex(object, "blake2b", HASH_HEX_LEN) ||
		    json_count_or(object, "size", 0) == 0)
			return false;
	return !part || (is_hex(part, "header_blake2b", HASH_HEX_LEN) &&
			 json_array_size(objects) <= OBJECTS_MAX &&
			 (!json_at(part, "blake2b") || (is_hex(part, "blake2b", HASH_HEX_LEN) &&
							json_count_or(part, "size", 0) > 0)));
}

static bool follows(const struct label *record, size_t n, const struct document *previous)
{
	return number_equal(record->n, number_of(n)) && text_equal(record->id, previous->says.id) &&
	       text_equal(record->previous, hash_of(buf_span(&previous->text)).hex);
}

bool custody_check(json_t *record, size_t n, const struct document *previous, struct err *e)
{
	SCOPED(document) d = { .json = json_incref(record) };

	if (!read_typed(&d, e))
		return false;
	if (!record_is_well_formed(record) || !follows(&d.says, n, previous))
		return err_set(e, ERR_DAMAGED,
			       "custody record %zu does not follow from what is before it", n);
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (!part_is_well_formed(record, id) ||
		    (label_part(&d.says, id) && !label_part(&previous->says, id)))
			return err_set(e, ERR_DAMAGED,
				       "custody record %zu lists a %s part that it was not given",
				       n, part_name(id));
	return true;
}

const struct signed_part *label_part(const struct label *label, enum part_id id)
{
	const struct signed_part *part = &label->parts.of[id];

	return part->header_blake2b ? part : NULL;
}

const char *label_kind_or(const struct label *label, const char *fallback)
{
	return NAME_OR(capture_kind, label->kind, json_text_or(label->unknown, "kind", fallback));
}

const char *label_core_or(const struct label *label, const char *fallback)
{
	return NAME_OR(core_state, label->core, json_text_or(label->unknown, "core", fallback));
}

const char *label_degraded_or(const struct label *label, const char *fallback)
{
	return NAME_OR(degraded, label->degraded,
		       json_text_or(label->unknown, "degraded", fallback));
}

struct signed_part label_part_for(struct span header, const struct recipients *readers,
				  struct arena *arena)
{
	struct signed_part part = { .header_blake2b =
					    arena_string(arena, span_of(hash_of(header).hex)) };

	VEC_EACH(reader, readers)
		LIST_PUSH(arena, &part.readers, arena_string(arena, span_of(reader->text)));
	return part;
}
