/* The signed documents of a bundle: its label, and the custody records that follow it. */
#pragma once

#include "base/data/json.h"
#include "bundle/container.h"
#include "bundle/evidence/label.h"
#include "bundle/keys/minisign.h"
#include "bundle/keys/recipient.h"

#define LABEL_NAME "label.json"
#define SIGNATURE_SUFFIX ".minisig"
#define CUSTODY_FORMAT "custody/%zu.json"

enum { BUNDLE_FORMAT = 1, BUNDLE_ID_LEN = 32, BUNDLE_SHORT_ID_LEN = 8, CUSTODY_MAX = 256 };

/* A JSON document, with the exact bytes that were signed. */
struct document {
	struct buf text, signature;
	json_t *json;
	struct label says; /* the same as `json`, once it has been read */
	struct arena arena;
};

void document_release(struct document *d);

/* Reads a member and its signature. */
MUST_USE bool document_read(const struct container *c, const char *name, struct document *out,
			    struct err *e);
/* Checks the signature against the `signer` that it names. */
MUST_USE bool document_verify(const struct document *d, const char *name, struct err *e);
/* Sets the document's `signer`, and signs it. */
MUST_USE bool document_sign(json_t *json, const struct signer *signer, const char *name,
			    struct document *out, struct err *e);
MUST_USE bool document_write(struct container_writer *w, const char *name, const struct document *d,
			     struct err *e);

/* Checks the keys that readers rely on. A later format is ENOTSUP. */
MUST_USE bool label_check(const json_t *label, struct err *e);
/* Checks that `record` is step `n` after `previous`, which is the label or the record before. */
MUST_USE bool custody_check(const json_t *record, size_t n, const struct document *previous,
			    struct err *e);

/* What a label or record says of a part's age header. NULL if memory runs out. */
json_t *label_header_entry(struct span header, json_t *readers);
json_t *label_readers(const struct recipients *readers);
