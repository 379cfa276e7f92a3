#include "bundle/custody.h"

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "bundle/evidence/schema.h"

static bool write_signed(struct container_writer *w, const char *name, const struct label *says,
			 const struct signer *signer, struct err *e)
{
	json_auto_t *json = NULL;
	SCOPED(document) d = { 0 };

	return (shape_write(&label_shape, says, &json) || err_memory(e)) &&
	       document_sign(json, signer, name, &d, e) && document_write(w, name, &d, e);
}

bool custody_finish(struct container_writer *w, struct custody_chain chain, struct document *record,
		    const struct signer *signer, struct err *e)
{
	const struct document *latest =
		chain.count > 0 ? &chain.records[chain.count - 1] : chain.label;
	const struct hash previous = hash_of(buf_span(&latest->text));
	const struct phrase now = moment_phrase(clock_ns(CLOCK_REALTIME));
	const struct label cover = { chain.label->says.id, .format = number_of(COVER_FORMAT) };
	struct label says = record->says;

	if (chain.count >= CUSTODY_MAX)
		return err_set(e, E2BIG, "it has the limit of %d custody records already",
			       CUSTODY_MAX);
	says.id = cover.id;
	says.n = number_of(chain.count + 1);
	says.previous = previous.hex;
	says.time = now.text;
	says.who = text_or(says.who, "");
	says.reason = text_or(says.reason, "");
	says.parts.unknown = shape_empty_object(&record->arena);
	if (!arena_check(&record->arena, e) ||
	    (chain.has_reencrypted_part && !write_signed(w, LABEL_NAME, &cover, signer, e)) ||
	    !document_write(w, chain.has_reencrypted_part ? CAPTURE_NAME : LABEL_NAME, chain.label,
			    e))
		return false;
	for (size_t i = 0; i < chain.count; i++)
		if (!document_write(w, path_format(CUSTODY_FORMAT, i + 1).text, &chain.records[i],
				    e))
			return false;
	return write_signed(w, path_format(CUSTODY_FORMAT, chain.count + 1).text, &says, signer,
			    e) &&
	       container_finish(w, e);
}
