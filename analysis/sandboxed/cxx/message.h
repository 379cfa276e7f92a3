/* The text of a C++ exception: its what(), or the string that was thrown. */
#pragma once

#include "analysis/sandboxed/cxx/types.h"
#include "analysis/sandboxed/runtime/reader.h"

/* Sets the message of `out`, if it can be known. */
void cxx_read_message(struct subject *s, struct cxx_object exception, struct thrown *out);
