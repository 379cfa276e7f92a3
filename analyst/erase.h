/* Deleting the memory part of a bundle, in a store or on a remote, with a custody record of that.
 */
#pragma once

#include "analyst/location.h"

/* `type` is CUSTODY_ERASE or CUSTODY_EXPIRE. A bundle without the part is left as it is. */
MUST_USE bool erase_memory(struct location *l, const struct catalog_entry *entry,
			   enum custody_type type, const char *reason, struct err *e);
