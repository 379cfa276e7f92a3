/* pin, unpin and rm: one change to each of some bundles of the store. */
#include <fcntl.h>

#include "analyst/catalog.h"
#include "cli/commands.h"
#include "cli/selection.h"
#include "collector/store/removal.h"

enum change { CHANGE_PIN, CHANGE_UNPIN, CHANGE_DELETE };

/* `name` is an id, a file name, or a path that leads into the store. */
static bool find(const struct catalog *catalog, const char *name, struct found *out,
		 struct strings *candidates, struct err *e)
{
	struct file_id named, stored;

	if (!strchr(name, '/'))
		return catalog_find(catalog, name, out, candidates, e);
	if (!io_identify(AT_FDCWD, name, &named, e))
		return false;
	return (catalog_find(catalog, path_name(name), out, candidates, e) &&
		io_identify(out->store->dir, out->name.text, &stored, e) &&
		file_id_equal(named, stored)) ||
	       err_set(e, ENOENT, "%s is not in the store; name its store with --store", name);
}

static bool apply(const struct found *found, enum change change, struct err *e)
{
	const struct path path = path_format("%s/%s", found->store->path.text, found->name.text);
	SCOPED_FD int lock = 0;

	if (change == CHANGE_DELETE)
		return (store_lock(found->store, &lock, e) &&
			store_remove(found->store, found->name.text, "rm", e)) ||
		       err_about(e, "%s", path.text);
	return store_set_pinned(found->store, found->name.text, change == CHANGE_PIN, e) ||
	       err_about(e, "%s", path.text);
}

static bool change_each(struct invocation *in, enum change change, struct err *e)
{
	SCOPED(catalog) catalog = { 0 };
	SCOPED(strings) names = { 0 };

	if (!select_bundles(in, &names, e))
		return false;
	SCOPED_FREE struct found *found = calloc(names.len, sizeof *found);
	if (!found)
		return err_memory(e);
	if (!catalog_open(&catalog, &in->home, e))
		return false;
	ARRAY_EACH(store, catalog.stores)
		if (store->dir > 0)
			ignore_result(store_make_state(store, ERR_IGNORED));
	/* All bundles are looked up first, so that one mistyped name changes nothing. */
	for (size_t i = 0; i < names.len; i++)
		if (!find(&catalog, names.items[i], &found[i], &in->candidates, e))
			return false;
	for (size_t i = 0; i < names.len; i++)
		if (!apply(&found[i], change, e))
			return false;
	return true;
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
	return change_each(in, CHANGE_DELETE, e);
}
