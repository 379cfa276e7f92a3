#include "analyst/erase.h"

#include "bundle/evidence/schema.h"
#include "collector/audit.h"
#include "collector/store/removal.h"

bool erase_memory(struct location *l, const struct catalog_entry *entry, enum custody_type type,
		  const char *reason, struct err *e)
{
	SCOPED(replacement) r = { 0 };
	const struct handover h = {
		type, .reason = reason,
		.actions = { [PART_BINARIES] = PART_KEPT, [PART_TRIAGE] = PART_KEPT }
	};

	if (!replacement_open(&r, l, entry, e) ||
	    (entry->store && !store_check_unpinned(entry->store, entry->name, e)))
		return false;
	if (!bundle_part_entry(&r.bundle, PART_MEMORY))
		return true;
	if (!replacement_commit(&r, h, e))
		return false;
	audit_record(NAME_OR(custody_type, type, "?"), entry->label.id, entry->path, "%s",
		     text_or(reason, "its memory part"));
	return true;
}
