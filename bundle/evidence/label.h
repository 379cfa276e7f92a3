/* What is said of a bundle in the clear: its label, its custody records, and the state of a copy.
 */
#pragma once

#include "bundle/evidence/capture.h"
#include "bundle/evidence/damage.h"
#include "bundle/evidence/process.h"
#include "bundle/part/id.h"

/* A file beside a deduplicated bundle, which holds one of its binaries. */
struct object_entry {
	const char *blake2b;
	uint64_t size;
	json_t *unknown;
};

struct object_entries {
	LIST_MEMBERS(struct object_entry);
};

/* `header_blake2b` is NULL if the bundle has no such part. */
struct signed_part {
	/* A custody record has these three only if it changes the payload. */
	struct number size;
	const char *blake2b;
	struct object_entries objects;
	const char *header_blake2b;
	struct texts readers;
	json_t *unknown;
};

struct signed_parts {
	struct signed_part of[PART_COUNT];
	json_t *unknown;
};

enum custody_type {
	CUSTODY_UNKNOWN,
	CUSTODY_CAPTURE,
	CUSTODY_SHARE,
	CUSTODY_EXPIRE,
	CUSTODY_ERASE,
	CUSTODY_DEDUPE,
	CUSTODY_REKEY,
};

/* A label, or a custody record, which takes the label's place for a later copy. */
struct label {
	const char *id, *time, *signer;
	struct signed_parts parts;
	/* A label has these: */
	struct number format;
	enum capture_kind kind;
	const char *hostname, *program, *exe;
	struct number pid, uid;
	const char *unit, *container, *signal, *fingerprint, *incident;
	enum core_state core;
	enum degraded degraded;
	const char *trigger;
	/* This crash is the `occurrence`th with its fingerprint on its host, since `first_seen`. */
	struct number occurrence;
	const char *first_seen;
	const char *redacts; /* the id of the bundle that this is a redacted copy of */
	struct texts escrow; /* the readers that every copy must keep; a record may replace them */
	/* A custody record has these: */
	enum custody_type type;
	struct number n;
	const char *previous, *who, *reason;
	json_t *unknown;
};

enum part_state { PART_UNCHECKED, PART_INTACT, PART_DAMAGED, PART_REMOVED, PART_NOT_CAPTURED };

/* `size_bytes` is unknown if this copy lacks the part. */
struct copy_part {
	struct number size_bytes;
	struct texts readers;
	enum part_state state;
	bool reencrypted;
	/* If so: whether a key has shown that its content is what the host signed. */
	struct flag content_checked;
	json_t *unknown;
};

struct copy_parts {
	struct copy_part of[PART_COUNT];
	json_t *unknown;
};

struct step_readers {
	struct texts of[PART_COUNT];
	json_t *unknown;
};

struct custody_step {
	enum custody_type type;
	const char *time, *who, *reason, *signer;
	struct step_readers parts;
	json_t *unknown;
};

/* A store's count of the crashes that have one fingerprint. */
struct crash_count {
	struct number count;
	const char *first, *last, *program, *signal;
	json_t *unknown;
};

/* The copy of a bundle that is being read. */
struct bundle_copy {
	const char *path, *id, *signer;
	struct flag trusted;
	struct copy_parts parts;
	LIST(struct custody_step) custody;
	struct crash_count seen;
	/* Set by a full check of the file: */
	struct texts unsigned_members;
	struct flag intact;
	struct damages damage; /* set by salvaging */
	json_t *unknown;
};
