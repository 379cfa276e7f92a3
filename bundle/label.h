/* The signed documents of a bundle: its label, and the custody records that follow it. */
#pragma once

#include "base/data/json.h"
#include "bundle/container.h"
#include "bundle/evidence/label.h"
#include "bundle/keys/minisign.h"
#include "bundle/keys/recipient.h"

#define LABEL_NAME "label.json"
/* In a bundle of COVER_FORMAT the host's label has this name, and LABEL_NAME says only that. */
#define CAPTURE_NAME "capture.json"
#define SIGNATURE_SUFFIX ".minisig"
#define CUSTODY_FORMAT "custody/%zu.json"

/* A bundle has the second format only while one of its parts is encrypted again. */
enum { BUNDLE_FORMAT = 1, COVER_FORMAT = 2 };
enum { BUNDLE_ID_LEN = 32, BUNDLE_SHORT_ID_LEN = 8, CUSTODY_MAX = 256 };

/* A label or a custody record, with the exact bytes that were signed. */
struct document {
	struct buf text, signature;
	json_t *json;
	struct label says;
	/* `escrow` is there but is no list of strings, so `says` lacks it. */
	bool has_malformed_escrow;
	struct arena arena;
};

void document_release(struct document *d);

/* Reads a member and its signature. */
MUST_USE bool document_read(const struct container *c, const char *name, struct document *out,
			    struct err *e);
/* Checks the signature against the key that the document names as its `signer`. */
MUST_USE bool document_verify(const struct document *d, const char *name, struct err *e);
/* Sets the document's `signer`, and signs it. */
MUST_USE bool document_sign(json_t *json, const struct signer *signer, const char *name,
			    struct document *out, struct err *e);
MUST_USE bool document_write(struct container_writer *w, const char *name, const struct document *d,
			     struct err *e);

/* Checks the syntax of the keys that every label must have. A later format is ENOTSUP. */
MUST_USE bool label_check(const json_t *label, struct err *e);
/* Checks that `record` is step `n` after `previous`, which is the label or the record before. */
MUST_USE bool custody_check(json_t *record, size_t n, const struct document *previous,
			    struct err *e);

/* What a checked label or record says of a part; NULL if it lists no such part. */
const struct signed_part *label_part(const struct label *label, enum part_id id);

/* The label's own words, for display: a newer inquest may write values that our enums lack. */
const char *label_kind_or(const struct label *label, const char *fallback);
const char *label_core_or(const struct label *label, const char *fallback);
const char *label_degraded_or(const struct label *label, const char *fallback);

/* A part's age header and its readers, as a label lists them. */
struct signed_part label_part_for(struct span header, const struct recipients *readers,
				  struct arena *arena);
