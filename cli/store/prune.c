#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/store/retention.h"

static void note_removal(void *context, const struct stored *bundle, enum removal_kind kind,
			 uint64_t bytes, const char *why)
{
	json_t *entry = json_append_object(context);

	json_put_text(entry, "name", bundle->name);
	json_put_text(entry, "removed", kind == REMOVE_MEMORY ? "memory" : "bundle");
	json_put_count(entry, "freed_bytes", bytes);
	json_put_text(entry, "why", why);
}

static void say_removals(const json_t *removals, bool is_dry_run)
{
	JSON_EACH(entry, removals)
		say("%s %s%s (%s), for %s", is_dry_run ? "would delete" : "deleted",
		    json_text_is(entry, "removed", "memory") ? "the memory part of " : "",
		    json_text_or(entry, "name", "?"),
		    size_phrase(json_count_or(entry, "freed_bytes", 0)).text,
		    json_text_or(entry, "why", "?"));
	if (json_array_size(removals) == 0)
		tell("there is nothing to delete");
}

bool cmd_prune(struct invocation *in, struct err *e)
{
	SCOPED(config) config = { 0 };
	SCOPED(store) store = { 0 };
	SCOPED_FD int lock = 0;
	json_auto_t *removals = json_array();
	const struct retention r = { &store,	   &config, &in->home, has_option(in, OPT_DRY_RUN),
				     note_removal, removals };

	if (!config_load(&config, &in->home, e) ||
	    (!store_open(&store, in->home.store.text, e) && e->code != ENOENT))
		return false;
	const bool exists = store.dir > 0;
	if (exists && !r.is_dry_run) {
		store_release(&store);
		if (!store_create(&store, in->home.store.text, &config, e) ||
		    !store_lock(&store, &lock, e))
			return false;
	}
	const bool fine = !exists || retention_prune(&r, e);
	if (has_option(in, OPT_JSON))
		say_json(removals);
	else
		say_removals(removals, r.is_dry_run);
	return fine;
}
