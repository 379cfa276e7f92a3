/* Opening a part with an SSH key that has a passphrase, which only the age program can do. */
#pragma once

#include "bundle/reader.h"

/*
 * age asks for the passphrase itself and never reveals the file key. So its output is encrypted
 * again, to an unnamed file in $TMPDIR, with a key that only this process has.
 */
MUST_USE bool age_program_open_part(const char *key_path, const struct bundle *b, enum part_id id,
				    struct part *out, struct err *e);
