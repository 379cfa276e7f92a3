#include "analyst/erase.h"
#include "base/sys/clock.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/store/retention.h"
#include "collector/store/spool.h"

struct removal {
	const char *name;
	enum removal_kind removed;
	uint64_t freed_bytes;
	const char *why;
	json_t *unknown;
};

struct removals {
	LIST(struct removal) list;
	struct arena arena;
};

static ENUM_SHAPE(removal_kind, [REMOVE_MEMORY] = "memory", [REMOVE_BUNDLE] = "bundle");
static STRUCT_SHAPE(removal, FIELD(removal, name), ENUM_FIELD(removal, removed, removal_kind),
		    FIELD(removal, freed_bytes), FIELD(removal, why));

static void removals_release(struct removals *all)
{
	arena_release(&all->arena);
}

static void note_removal(void *context, const struct stored *bundle, enum removal_kind kind,
			 uint64_t bytes, const char *why)
{
	struct removals *all = context;
	const char *name = arena_text(&all->arena, span_of(bundle->name));

	LIST_PUSH(&all->arena, &all->list, (struct removal){ name, kind, bytes, why });
}

static void say_removals(const struct removals *all, bool is_dry_run)
{
	VEC_EACH(removal, &all->list)
		say("%s %s%s (%s), for %s", is_dry_run ? "would delete" : "deleted",
		    removal->removed == REMOVE_MEMORY ? "the memory part of " : "",
		    text_or(removal->name, "?"), size_phrase(removal->freed_bytes).text,
		    removal->why);
	if (all->list.len == 0)
		tell("there is nothing to delete");
}

static bool report(const struct invocation *in, const struct removals *all, struct err *e)
{
	if (has_option(in, OPT_JSON))
		return say_shaped(SHAPE_OF_ITEMS(SHAPE_LIST, &removal_shape), &all->list, e);
	say_removals(all, has_option(in, OPT_DRY_RUN));
	return true;
}

/* A remote has no record of ages, so this goes by each label's time. */
static bool prune_remote(const struct invocation *in, struct err *e)
{
	const bool is_dry_run = has_option(in, OPT_DRY_RUN);
	SCOPED(config) config = { 0 };
	SCOPED(location) l = { .is_dry_run = is_dry_run };
	SCOPED(removals) removals = { .list.is_known = true };
	bool fine = true;

	if (!config_load(&config, &in->home, e) ||
	    !location_open(&l, &in->home, option_text(in, OPT_FROM), e))
		return false;
	const struct phrase limit = moment_phrase(subtract_capped(
		clock_ns(CLOCK_REALTIME), config_get(&config, SET_KEEP_MEMORY)->amount.value));
	VEC_EACH(entry, &l.listing.entries) {
		struct err failure;
		if (!catalog_entry_has_part(entry, PART_MEMORY) ||
		    strcmp(text_or(entry->label.time, ""), limit.text) >= 0)
			continue;
		if (is_dry_run || erase_memory(&l, entry, CUSTODY_EXPIRE, "keep-memory", &failure))
			LIST_PUSH(&removals.arena, &removals.list,
				  (struct removal){ entry->name, REMOVE_MEMORY,
						    entry->label.parts.of[PART_MEMORY].size.value,
						    "keep-memory" });
		else
			fine = err_set(e, failure.code, "%s: %s", entry->path, failure.text);
	}
	return report(in, &removals, e) && fine && (is_dry_run || location_sweep(&l, e));
}

static bool prune_store(const struct invocation *in, struct err *e)
{
	SCOPED(config) config = { 0 };
	SCOPED(store) store = { 0 };
	SCOPED_FD int lock = 0;
	struct err waiting;
	SCOPED(removals) removals = { .list.is_known = true };
	const struct retention r = {
		.store = &store,
		.config = &config,
		.home = &in->home,
		.is_dry_run = has_option(in, OPT_DRY_RUN),
		.report = note_removal,
		.context = &removals,
	};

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
	fd_release(&lock);
	if (exists && !r.is_dry_run && !spool_empty_into(&r, &waiting))
		tell("%s", waiting.text);
	return report(in, &removals, e) && fine;
}

bool cmd_prune(struct invocation *in, struct err *e)
{
	return (has_option(in, OPT_FROM) ? prune_remote : prune_store)(in, e);
}
