#include "analyst/rekey.h"

#include "collector/audit.h"

struct new_readers {
	struct recipients of[PART_COUNT], escrow;
	struct arena arena;
};

static void new_readers_release(struct new_readers *n)
{
	ARRAY_EACH(readers, n->of)
		recipients_release(readers);
	recipients_release(&n->escrow);
	arena_release(&n->arena);
}

static bool has_removed(const struct rekeying *k, const struct texts *readers)
{
	VEC_EACH(key, k->removed)
		if (texts_have(readers, key->text))
			return true;
	return false;
}

bool rekey_is_due(const struct rekeying *k, const struct catalog_entry *entry)
{
	return has_removed(k, &entry->readers);
}

/*
 * A bundle's list of readers is only its signers' claim. Whoever can write to a remote could add a
 * record that names their own key, and wait for us to encrypt to it.
 */
static bool add_reader(const struct rekeying *k, const char *key, bool is_trusted,
		       struct recipients *out, struct err *e)
{
	if (!key || recipients_have(k->removed, key))
		return true;
	if (!is_trusted && !recipients_have(k->added, key) && !config_find_reader(k->config, key))
		return err_set(
			e, ERR_USAGE,
			"it lists the reader %.96s, who would go on reading it, but its signers "
			"are not checked; give --trust their signing.pub files",
			key);
	return recipients_add_line(out, span_of(key), e);
}

static bool choose_readers(const struct rekeying *k, const struct texts *present, bool is_trusted,
			   struct recipients *out, struct err *e)
{
	VEC_EACH(key, present)
		if (!add_reader(k, *key, is_trusted, out, e))
			return false;
	return recipients_add_all(out, k->added, e) &&
	       (out->len > 0 || err_set(e, ERR_USAGE, "no reader would be left; name one with -r"));
}

/* The new keys take the place of an escrow key too. */
static bool choose_escrow(const struct rekeying *k, const struct texts *present, bool is_trusted,
			  struct new_readers *readers, struct texts *out, struct err *e)
{
	if (!has_removed(k, present))
		return true;
	if (k->added->len == 0)
		return err_set(e, ERR_USAGE, "that is an escrow key; name its successor with -r");
	if (!choose_readers(k, present, is_trusted, &readers->escrow, e))
		return false;
	VEC_EACH(key, &readers->escrow)
		LIST_PUSH(&readers->arena, out, key->text);
	return arena_check(&readers->arena, e);
}

bool rekey_bundle(const struct rekeying *k, struct location *l, const struct catalog_entry *entry,
		  struct err *e)
{
	SCOPED(replacement) r = { 0 };
	SCOPED(new_readers) readers = { 0 };
	struct handover h = { CUSTODY_REKEY, .reason = k->reason, .keys = keyring_unlocker(k->keys),
			      .object_seed = SPAN_OF_ARRAY(k->object_seed) };
	const struct bundle *b = &r.bundle;

	if (!replacement_open(&r, l, entry, e))
		return false;
	const char *stranger = bundle_untrusted_signer(b, k->trusted);
	if (stranger && k->has_trust_list)
		return err_set(e, ERR_DAMAGED,
			       "it is signed by %s, which is not among the trusted keys", stranger);
	/* Only its owner can write to a store. */
	const bool is_trusted = !l->is_remote || !stranger;
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct signed_part *part = bundle_part_entry(b, id);
		const bool is_due = part && has_removed(k, &part->readers);
		h.actions[id] = is_due ? PART_REKEYED : PART_KEPT;
		h.readers[id] = &readers.of[id];
		if (is_due && !choose_readers(k, &part->readers, is_trusted, &readers.of[id], e))
			return false;
	}
	if (!choose_escrow(k, &bundle_escrow_document(b)->says.escrow, is_trusted, &readers,
			   &h.escrow, e) ||
	    !replacement_commit(&r, h, e))
		return false;
	audit_record("rekey", b->label.says.id, entry->path, "without %s",
		     k->removed->items[0].text);
	return true;
}
