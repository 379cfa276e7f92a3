#include "bundle/salvage/part.h"

#include "base/sys/io.h"
#include "bundle/salvage/files.h"
#include "bundle/salvage/layout.h"

#define MAC_START "\n--- "
enum { MAC_REST_SIZE = 44 }; /* 32 bytes in base64, and a newline */

/* The age header ends with its MAC line, or else where the signed size of the payload says. */
static bool read_header(const struct bundle *b, const struct member *m,
			const struct signed_part *captured, struct buf *out, struct err *e)
{
	const uint64_t left = subtract_capped(b->size, m->offset);

	if (!reader_add(b->container.file, m->offset, MIN(MIN(m->size, left), AGE_HEADER_MAX), out,
			e))
		return false;
	struct span rest = buf_span(out);
	uint64_t size = span_cut_at(&rest, MAC_START).len + strlen(MAC_START) + MAC_REST_SIZE;
	if (size > out->len && captured)
		size = subtract_capped(m->size, captured->size.value);
	if (size == 0 || size > out->len)
		return err_set(e, ERR_DAMAGED, "its age header has no end");
	buf_truncate(out, size);
	return true;
}

/* Damage to the MAC, or to another reader's stanza, leaves our own stanza as good as it was. */
static bool unlock_by_stanza(struct span text, struct unlocker keys, struct age_key *out,
			     struct err *e)
{
	for (span_cut_at(&text, "-> "); text.len > 0; span_cut_at(&text, "-> ")) {
		struct span rest = text;
		struct age_stanza stanza = { .arguments = span_cut(&rest, '\n') };
		stanza.type = span_cut(&stanza.arguments, ' ');
		stanza.body = span_slice(rest, 0, MAC_REST_SIZE - 1); /* also 32 bytes */
		const struct age_header alone = { .stanzas = { &stanza, 1 }, .is_fragment = true };
		if (keys.unlock(keys.context, &alone, out, e))
			return true;
		if (e->code != ERR_NO_KEY && e->code != ERR_DAMAGED)
			return false;
	}
	return err_set(e, ERR_DAMAGED, "its age header is damaged, and none of the keys opens it");
}

static bool unlock(struct span text, const struct signed_part *latest, struct unlocker keys,
		   struct age_key *out, struct err *e)
{
	SCOPED(age_header) header = { 0 };

	if (age_header_parse(text, &header, e) && keys.unlock(keys.context, &header, out, e))
		return true;
	const bool is_altered = latest && !text_equal(latest->header_blake2b, hash_of(text).hex);
	return (e->code == ERR_DAMAGED || (e->code == ERR_NO_KEY && is_altered)) &&
	       unlock_by_stanza(text, keys, out, e);
}

static bool survey(const struct bundle *b, struct part *p, struct buf *header,
		   struct buf *signed_lines, struct err *e)
{
	const char *name = part_name(p->id);
	/* The host's hashes are not of what a part stores once it is encrypted again. */
	const struct signed_part *captured =
		bundle_is_reencrypted(b, p->id) ? NULL : label_part(&b->label.says, p->id);
	const struct member *m =
		container_find(&b->container, path_format("%s" PART_SUFFIX, name).text);
	SCOPED(buf) block_list = { 0 };

	if (!m)
		return err_set(e, ERR_DAMAGED, "it is not in the file%s",
			       captured ? ""
					: ", and only the label could say whether it ever was");
	if (!read_header(b, m, captured, header, e))
		return false;
	const uint64_t size = captured ? captured->size.value : m->size - header->len;
	if (captured &&
	    !container_read(&b->container, path_format("%s" BLOCKS_SUFFIX, name).text,
			    divide_up(MIN(size, b->size), PAYLOAD_BLOCK_SIZE) *
				    PAYLOAD_HASH_LINE_SIZE,
			    &block_list, e) &&
	    !err_is_damage(e))
		return false;
	const struct payload_claim claim = { m->offset + header->len, size,
					     captured ? captured->blake2b : NULL,
					     buf_span(&block_list) };
	return payload_survey(p, b->container.file, b->size, &claim, signed_lines, b->damage, e);
}

bool part_salvage(const struct bundle *b, enum part_id id, struct unlocker keys, struct part *out,
		  struct err *e)
{
	SCOPED(buf) header = { 0 };
	SCOPED(buf) signed_lines = { 0 };
	SCOPED(proofs) proofs = { 0 };

	out->id = id;
	if (id == PART_BINARIES && bundle_objects(b)->len > 0)
		return err_set(e, ERR_DAMAGED, "it is deduplicated, and cannot be read in part");
	if (!survey(b, out, &header, &signed_lines, e) ||
	    !unlock(buf_span(&header), bundle_part_entry(b, id), keys, &out->key, e) ||
	    !payload_prove(out, buf_span(&signed_lines), &proofs, b->damage, e) ||
	    !layout_salvage(out, &proofs, b->damage, e) ||
	    !files_salvage(out, &proofs, b->damage, e)) {
		part_release(out);
		return false;
	}
	if (!proofs.has_signed_hashes)
		damage_note(
			b->damage,
			(struct damage){ DAMAGE_UNSIGNED, part_name(id),
					 .why = bundle_is_reencrypted(b, id)
							? "all of it, since it was rekeyed"
						: bundle_has_label(b)
							? "all of it, since its block list is lost"
							: "all of it, since the label is lost" });
	out->fills_losses = out->view.fills_losses = true;
	return true;
}
