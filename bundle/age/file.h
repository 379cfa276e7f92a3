/* Small age files, whole in memory: identities that a passphrase protects, and cached titles. */
#pragma once

#include "bundle/age/stanza.h"

/* Whether `file` is an age file, binary or armored. */
bool age_file_is(struct span file);

/* Adds the plaintext to `out`. After a failure, `out` holds the chunks that were authentic. */
MUST_USE bool age_file_open(struct span file, const struct age_opener *opener, struct buf *out,
			    struct err *e);

/* Adds to an empty buffer a file of one chunk, which `passphrase` opens. */
MUST_USE bool age_file_seal(struct buf *out, struct span plain, struct span passphrase,
			    struct err *e);
MUST_USE bool age_file_seal_for(struct buf *out, struct span plain, const struct recipient *reader,
				struct err *e);
