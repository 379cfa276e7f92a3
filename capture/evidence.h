/* What a capture has learnt so far: evidence.json, and the raw files that go beside it. */
#pragma once

#include "base/data/json.h"
#include "base/data/vec.h"
#include "bundle/evidence.h"
#include "bundle/part/id.h"

struct untyped_attachment {
	enum part_id part;
	char *name;
	struct buf bytes;
};

struct untyped_evidence {
	json_t *json;
	VEC(struct untyped_attachment) files;
	uint64_t file_bytes;
};

void untyped_evidence_release(struct untyped_evidence *ev);
MUST_USE bool evidence_begin(struct untyped_evidence *ev, struct err *e);

/* Records that something is missing. The text is for triage readers, so it quotes no memory. */
PRINTF(3, 4) void untyped_evidence_gap(struct untyped_evidence *ev, const char *what, const char *why, ...);

/* Keeps a copy of a file. Past the limits on their number and size, it becomes a gap. */
void untyped_evidence_attach(struct untyped_evidence *ev, enum part_id part, const char *name, struct span bytes);
/* The content of an attached file; empty if there is none. */
struct span untyped_evidence_file(const struct untyped_evidence *ev, const char *name);
