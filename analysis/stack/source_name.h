/* A function's name as its source has it, whichever compiler built it, and with whatever options.
 */
#pragma once

#include "base/data/buf.h"

/* Leaves out the suffixes of a compiler's clones, and the arguments of templates and generics. */
void source_name_add(struct buf *out, struct span function);
