#include "analyst/rekey.h"

#include "cli/capturing/common.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "collector/audit.h"

static bool read_keys(const struct invocation *in, struct section *added, struct section *removed,
		      struct err *e)
{
	if (!has_option(in, OPT_REMOVE))
		return err_set(e, ERR_USAGE,
			       "say which key goes: 'inquest rekey -i KEY --remove OLD -r NEW'");
	VEC_EACH(key, &in->values[OPT_REMOVE])
		if (!section_set(removed, SET_FULL, *key, NULL, e))
			return err_about(e, "--remove");
	if (!settings_of_options(in, added, e))
		return false;
	VEC_EACH(key, &added->values[SET_FULL].keys)
		if (recipients_have(&removed->values[SET_FULL].keys, key->text))
			return err_set(e, ERR_USAGE, "%s is both removed and added", key->text);
	return true;
}

/* A bundle that fails does not hold the others back. The first failure gives the exit status. */
static bool rekey_all(const struct rekeying *k, struct location *l, const struct selection *chosen,
		      struct err *e)
{
	size_t done = 0, left = 0;
	int code = 0;

	VEC_EACH(each, chosen) {
		const struct catalog_entry *entry = *each;
		if (!entry->damaged && !rekey_is_due(k, entry))
			continue;
		if (entry->damaged ? err_set(e, ERR_DAMAGED, "%s", entry->damaged)
				   : rekey_bundle(k, l, entry, e)) {
			say_path(entry->path);
			done++;
			continue;
		}
		if (e->code == ERR_NO_KEY)
			audit_record("refused", entry->label.id, entry->path,
				     "rekey: no key opens it");
		tell("%s: %s", entry->path, e->text);
		code = left++ == 0 ? e->code : code;
	}
	if (!location_sweep(l, e))
		return false;
	if (done > 0)
		tell("rekeyed %zu; copies that were taken before still open with the old key",
		     done);
	else if (left == 0)
		tell("that key opens none of them");
	return left == 0 ||
	       err_set(e, code,
		       "%zu not rekeyed, which the old key may still open; run this again "
		       "when that is mended",
		       left);
}

bool cmd_rekey(struct invocation *in, struct err *e)
{
	SCOPED(section) added = { 0 };
	SCOPED(section) removed = { 0 };
	SCOPED(config) config = { 0 };
	SCOPED(strings) trusted = { 0 };
	SCOPED(keyring) keys = { 0 };
	SCOPED(location) l = { 0 };
	SCOPED(selection) chosen = { 0 };
	struct rekeying k = { &removed.values[SET_FULL].keys,
			      &added.values[SET_FULL].keys,
			      &config,
			      &trusted,
			      &keys,
			      option_text(in, OPT_REASON) };

	randombytes_buf(k.object_seed, sizeof k.object_seed);
	if (!read_keys(in, &added, &removed, e) || !config_load(&config, &in->home, e) ||
	    !host_trusted(&in->home, &in->values[OPT_TRUST], &trusted, e))
		return false;
	k.has_trust_list = trusted.len > 0;
	if (!host_add_own_signer(&in->home, &trusted, e) || !keys_load(&keys, in, e) ||
	    !location_open(&l, &in->home, option_text(in, OPT_FROM), e) ||
	    !select_entries_of(&l, in, true, &chosen, e))
		return false;
	VEC_EACH(key, k.removed)
		if (config_find_reader(&config, key->text))
			tell("%s still names %s, so new bundles open with it",
			     home_file(&in->home, CONFIG_NAME).text, key->text);
	const bool is_done = rekey_all(&k, &l, &chosen, e);
	sodium_memzero(k.object_seed, sizeof k.object_seed);
	return is_done;
}
