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

static bool select_incident(const struct invocation *in, struct strings *names, struct err *e)
{
	const char *id = option_text(in, OPT_INCIDENT);
	SCOPED(catalog) catalog = { 0 };
	SCOPED(listing) all = { 0 };
	struct path where;

	if (!list_source(in, 0, &catalog, &where, &all, e))
		return false;
	VEC_EACH(entry, &all.entries)
		if (text_equal(entry->label.incident, id) && entry->label.id &&
		    !entry->in_progress && !strings_add(names, span_of(entry->label.id), e))
			return false;
	return names->len > 0 || err_set(e, ENOENT,
					 "no bundle in %s belongs to the incident '%s'; 'inquest "
					 "list --json' gives each one's",
					 where.text, id);
}

bool select_bundles(const struct invocation *in, struct strings *names, struct err *e)
{
	if (has_option(in, OPT_INCIDENT) == (in->operands.len > 0))
		return err_set(e, ERR_USAGE, "name either bundles, or an incident with --incident");
	VEC_EACH(name, &in->operands)
		if (!strings_add(names, span_of(*name), e))
			return false;
	return names->len > 0 || select_incident(in, names, e);
}
