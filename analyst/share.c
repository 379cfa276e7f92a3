#include "analyst/share.h"

#include "analyst/redact.h"
#include "base/data/text.h"
#include "bundle/handover.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/store/output.h"

static bool parse_parts(const char *list, bool wanted[PART_COUNT], struct err *e)
{
	struct span rest = span_of(list);

	do {
		char name[256];
		span_copy(span_trim(span_cut(&rest, ',')), name, sizeof name);
		struct suggestion nearest = { .typed = name };
		enum part_id id = 0;
		for (; id < PART_COUNT && strcasecmp(name, part_name(id)) != 0; id++)
			suggestion_offer(&nearest, part_name(id));
		if (id == PART_COUNT)
			return err_set(e, ERR_USAGE,
				       "--parts: there is no part '%s'; did you mean '%s'?", name,
				       nearest.best);
		wanted[id] = true;
	} while (span_trim(rest).len > 0);
	return true;
}

static bool choose_parts(struct reading *r, struct share_options o, struct handover *h,
			 struct err *e)
{
	bool wanted[PART_COUNT] = { [PART_MEMORY] = !o.parts && o.full->len > 0 && !o.redacts,
				    [PART_BINARIES] = !o.parts,
				    [PART_TRIAGE] = !o.parts };
	bool has_any = false;

	if (o.parts && !parse_parts(o.parts, wanted, e))
		return false;
	if (wanted[PART_MEMORY] && o.redacts)
		return err_set(e, ERR_USAGE,
			       "the memory part cannot be redacted; leave it out of --parts");
	if (wanted[PART_MEMORY] && o.full->len == 0)
		return err_set(e, ERR_USAGE,
			       "the memory part needs a full reader; name one with -r");
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		struct part *unused = NULL;
		if (wanted[id] && reading_part(r, id, &unused, e)) {
			h->actions[id] = PART_READDRESSED;
			has_any = true;
		} else if (wanted[id] &&
			   (o.parts || (e->code != ERR_NO_KEY && e->code != ENOENT))) {
			return false;
		}
	}
	return has_any;
}

static bool add_escrow_key(struct recipients *full, const char *key, bool is_trusted, struct err *e)
{
	if (!is_trusted && !recipients_have(full, key))
		return err_set(e, ERR_USAGE,
			       "its label names the escrow key %.96s, which must go on "
			       "reading it, but its signer is not checked; give --trust "
			       "the host's signing.pub, or name that key with -r",
			       key);
	return recipients_add_line(full, span_of(key), e) ||
	       err_about(e, "the escrow key in its label");
}

/* Only a trusted label adds readers: anyone can re-sign a label with their own key as escrow. */
static bool add_escrow(const struct reading *r, const struct signer *own, struct recipients *full,
		       struct err *e)
{
	const struct document *label = bundle_escrow_document(&r->bundle);
	const bool is_trusted = r->is_trusted || text_equal(label->says.signer, own->public_key);

	if (label != &r->bundle.label && !is_trusted)
		return err_set(
			e, ERR_USAGE,
			"a rekey has replaced its escrow keys, but that step's signer is not "
			"checked; give --trust every signer's signing.pub");
	/* An unreadable list is refused as a bad key is. To pass over it would drop a reader. */
	if (label->has_malformed_escrow)
		return add_escrow_key(full, "", is_trusted, e);
	VEC_EACH(key, &label->says.escrow)
		if (!add_escrow_key(full, *key, is_trusted, e))
			return false;
	return true;
}

static bool gather_readers(const struct reading *r, const struct signer *own,
			   const struct config *c, struct share_options o, struct recipients *full,
			   struct recipients *triage, struct err *e)
{
	return recipients_add_all(full, o.full, e) &&
	       recipients_add_all(full, &config_get(c, SET_ESCROW)->keys, e) &&
	       add_escrow(r, own, full, e) && recipients_add_all(triage, full, e) &&
	       recipients_add_all(triage, o.triage, e);
}

static void tell_contents(const struct handover *h, struct share_options o)
{
	static const char *const contents[PART_COUNT] = {
		[PART_MEMORY] = "memory: all that the process held, and its environment and logs",
		[PART_BINARIES] = "binaries: the program, its libraries and their debug files",
		[PART_TRIAGE] = "triage: stacks, counters, and the names of files and threads",
	};

	o.tell("the new reader will see:");
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (h->actions[id] != PART_DROPPED)
			o.tell("  %s%s", contents[id],
			       id == PART_TRIAGE && !o.redacts
				       ? "; masked arguments, some of the environment, and the "
					 "addresses of peers"
				       : "");
	o.tell("  the label, as will anyone: the program, its path and the time%s",
	       o.redacts ? "" : "; the host's name, and yours");
}

static bool write_copy(struct reading *r, const struct handover *h, const struct signer *signer,
		       bool redacts, struct sink sink, struct err *e)
{
	struct redaction how = { .readers = h->readers[PART_TRIAGE],
				 .escrow = bundle_escrow_document(&r->bundle)->says.escrow,
				 .signer = signer };

	for (enum part_id id = 0; id < PART_COUNT; id++)
		how.keeps[id] = h->actions[id] != PART_DROPPED;
	return redacts ? redact_write(r, &how, sink, e)
		       : handover_write(&r->bundle, h, signer, sink, e);
}

bool share_bundle(struct reading *r, const struct home *h, const struct config *c,
		  struct share_options options, struct err *e)
{
	const struct person who = audit_person();
	SCOPED(recipients) full = { 0 };
	SCOPED(recipients) triage = { 0 };
	SCOPED(signer) signer = { 0 };
	SCOPED(output) out = { 0 };
	SCOPED(buf) detail = { 0 };
	struct handover handover = { CUSTODY_SHARE, who.text, options.reason,
				     .readers = { &full, &triage, &triage },
				     .keys = keyring_unlocker(&r->keys) };

	if (!choose_parts(r, options, &handover, e) || !host_signer(h, &signer, e) ||
	    !gather_readers(r, &signer, c, options, &full, &triage, e) ||
	    !output_open(&out, options.output, e) ||
	    !output_check_room(out.draft.fd, handover_size(&r->bundle, &handover), e))
		return false;
	tell_contents(&handover, options);
	if (!write_copy(r, &handover, &signer, options.redacts, (struct sink){ .fd = out.draft.fd },
			e) ||
	    !output_publish(&out, e))
		return false;
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (handover.actions[id] != PART_DROPPED)
			buf_printf(&detail, "%s ", part_name(id));
	buf_add_text(&detail, options.redacts ? "redacted to" : "to");
	VEC_EACH(key, &triage)
		buf_printf(&detail, " %s", key->text);
	audit_record("share", reading_id(r), options.output, "%s", buf_text(&detail));
	return true;
}
