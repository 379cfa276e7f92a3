/* pin, unpin and rm: one change to each of some bundles. */
#include "analyst/erase.h"
#include "cli/commands.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "collector/store/removal.h"

enum change { CHANGE_PIN, CHANGE_UNPIN, CHANGE_DELETE, CHANGE_ERASE_MEMORY };

static bool apply(struct location *l, const struct catalog_entry *entry, enum change change,
		  const char *reason, struct err *e)
{
	if (change == CHANGE_DELETE)
		return location_delete(l, entry, e);
	if (change == CHANGE_ERASE_MEMORY)
		return erase_memory(l, entry, CUSTODY_ERASE, reason, e);
	return store_set_pinned(entry->store, entry->name, change == CHANGE_PIN, e);
}

static bool change_each(struct invocation *in, enum change change, struct err *e)
{
	SCOPED(location) l = { 0 };
	SCOPED(selection) chosen = { 0 };
	size_t shipped = 0;

	/* All bundles are looked up first, so that one mistyped name changes nothing. */
	if (!location_open(&l, &in->home, option_text(in, OPT_FROM), e) ||
	    !select_entries_of(&l, in, false, &chosen, e))
		return false;
	VEC_EACH(entry, &chosen) {
		if (!apply(&l, *entry, change, option_text(in, OPT_REASON), e))
			return err_about(e, "%s", (*entry)->path);
		shipped += (*entry)->shipped.value;
	}
	if (change == CHANGE_ERASE_MEMORY && shipped > 0)
		tell("a remote still has the memory of %zu; 'inquest rm --memory --from' deletes "
		     "it there",
		     shipped);
	return change != CHANGE_DELETE || location_sweep(&l, e);
}

bool cmd_pin(struct invocation *in, struct err *e)
{
	return change_each(in, CHANGE_PIN, e);
}

bool cmd_unpin(struct invocation *in, struct err *e)
{
	return change_each(in, CHANGE_UNPIN, e);
}

bool cmd_rm(struct invocation *in, struct err *e)
{
	return change_each(in, has_option(in, OPT_MEMORY) ? CHANGE_ERASE_MEMORY : CHANGE_DELETE, e);
}
