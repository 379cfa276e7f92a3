#include "cli/selection.h"

#include "analyst/remote_catalog.h"

bool list_source(const struct invocation *in, uint64_t since_ns, struct catalog *catalog,
		 struct path *where, struct listing *out, struct err *e)
{
	struct remote remote;

	*where = in->home.store;
	if (!has_option(in, OPT_FROM))
		return catalog_open(catalog, &in->home, e) && catalog_list(catalog, out, e);
	if (!remote_locate(&remote, &in->home, option_text(in, OPT_FROM), e))
		return false;
	*where = remote_shown(&remote, "");
	return remote_list(&remote, since_ns, out, e);
}

void selection_release(struct selection *s)
{
	VEC_RELEASE(s);
}

static bool add(struct selection *s, const struct catalog_entry *entry, struct err *e)
{
	return VEC_PUSH(s, e, entry); // NOLINT(bugprone-sizeof-expression): the items are pointers
}

static bool check_form(const struct invocation *in, bool may_mean_all, struct err *e)
{
	const bool has_names = in->operands.len > 0;

	return has_option(in, OPT_INCIDENT) != has_names || (may_mean_all && !has_names) ||
	       err_set(e, ERR_USAGE, "name either bundles, or an incident with --incident");
}

/* Without --incident, takes all. */
static bool select_incident(const struct invocation *in, const struct listing *all,
			    const char *where, struct selection *out, struct err *e)
{
	const char *id = option_text(in, OPT_INCIDENT);

	VEC_EACH(entry, &all->entries)
		if (entry->name && (!id || text_equal(entry->label.incident, id)) &&
		    !add(out, entry, e))
			return false;
	return out->len > 0 || !id ||
	       err_set(e, ENOENT,
		       "no bundle in %s belongs to the incident '%s'; 'inquest list --json' gives "
		       "each one's",
		       where, id);
}

bool select_bundles(const struct invocation *in, struct strings *names, struct err *e)
{
	SCOPED(catalog) catalog = { 0 };
	SCOPED(listing) all = { 0 };
	SCOPED(selection) chosen = { 0 };
	struct path where;

	if (!check_form(in, false, e) ||
	    (in->operands.len == 0 && !(list_source(in, 0, &catalog, &where, &all, e) &&
					select_incident(in, &all, where.text, &chosen, e))))
		return false;
	VEC_EACH(name, &in->operands)
		if (!strings_add(names, span_of(*name), e))
			return false;
	VEC_EACH(entry, &chosen)
		if (!strings_add(names, span_of((*entry)->label.id), e))
			return false;
	return true;
}

bool select_entries_of(const struct location *l, struct invocation *in, bool may_mean_all,
		       struct selection *out, struct err *e)
{
	const struct path where = l->is_remote ? remote_shown(&l->remote, "") : in->home.store;

	if (!check_form(in, may_mean_all, e))
		return false;
	VEC_EACH(name, &in->operands) {
		const struct catalog_entry *entry = NULL;
		if (!location_find(l, *name, &entry, &in->candidates, e) || !add(out, entry, e))
			return false;
	}
	return out->len > 0 || select_incident(in, &l->listing, where.text, out, e);
}
