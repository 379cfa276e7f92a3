/* Storing the modules' files in a part, under the names that a debugger looks for. */
#pragma once

#include "bundle/part/writer.h"
#include "capture/modules/modules.h"

/*
 * Adds the open modules that belong in this part. If one cannot be read to its end it is closed,
 * and the error is ERR_RETRY: write the part again.
 */
MUST_USE bool modules_store(struct modules *all, struct part_writer *part, struct evidence *ev,
			    struct err *e);
/* Notes that a part, and so its modules, is not in the bundle after all. */
void modules_unstore(struct modules *all, enum part_id id);
