/* A crash or an incident in a few words, as a bug list or a chat message has it. */
#pragma once

#include "base/data/buf.h"
#include "bundle/evidence/evidence.h"

/* Such as "null-dereference in add_to_total". Call it once the findings are derived. */
void title_text(struct buf *out, const struct evidence *ev);
/* The program's own: from its package note, Go's build information or its image's tag. Else NULL.
 */
const char *version_of(const struct evidence *ev);
