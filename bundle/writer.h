/* Writing a new bundle: parts one after another, then the signed label. */
#pragma once

#include "bundle/label.h"
#include "bundle/part/reader.h"
#include "bundle/part/writer.h"

struct bundle_writer {
	struct container_writer container;
	struct signed_parts parts; /* the label's entry for each complete part */
	struct arena arena;
	struct document deduplication; /* a custody record, if that has a binaries part */
	struct err reader_failure;     /* why a reader was left out; its code is 0 if none was */
	struct part_writer part;       /* the latest, complete or not */
	uint64_t part_start;	       /* the container's size before it */
	struct buf part_header;
	struct recipients part_readers;
};

void bundle_writer_release(struct bundle_writer *w);

/* `sink` is an empty file, open for reading and writing, which is borrowed. */
void bundle_writer_begin(struct bundle_writer *w, struct sink sink, uint64_t time_ns);

/* Starts a part with a fresh file key and nonce. Add its entries to `w->part`. */
MUST_USE bool bundle_begin_part(struct bundle_writer *w, enum part_id id,
				const struct recipients *readers, struct err *e);
MUST_USE bool bundle_end_part(struct bundle_writer *w, struct err *e);
/* Adds a part that has the same content as `from`. */
MUST_USE bool bundle_copy_part(struct bundle_writer *w, const struct part *from,
			       const struct recipients *readers, struct err *e);
/*
 * Replaces the part that was just ended by one that leaves its `objects` to `sink`. `temporary` is
 * an empty file. If that cannot be prepared the part stays as it is, and `*obstacle` says why.
 */
MUST_USE bool bundle_dedupe_part(struct bundle_writer *w, struct object_sink sink, int temporary,
				 struct err *obstacle, struct err *e);
/* Discards the latest part, whether it failed, is under way or is complete. */
MUST_USE bool bundle_drop_part(struct bundle_writer *w, struct err *e);
/* Opens the part that was just ended, with the key that it was written with. */
MUST_USE bool bundle_reread_part(struct bundle_writer *w, struct part *out, struct err *e);

bool bundle_writer_has_part(const struct bundle_writer *w, enum part_id id);
/* For a caller that then rewinds the file to its start. */
void bundle_forget_parts(struct bundle_writer *w);

/* Adds `format`, `parts` and `signer` to `label`, signs it, and ends the file. */
MUST_USE bool bundle_finish(struct bundle_writer *w, struct label label,
			    const struct signer *signer, struct err *e);
