/* Counters of what has been captured, kept in the store and written out for node_exporter. */
#pragma once

#include "base/data/json.h"
#include "bundle/evidence/evidence.h"
#include "collector/store/store.h"

/* These do nothing unless the config has a `metrics-file`. */
MUST_USE bool metrics_note_capture(const struct store *s, const struct config *c,
				   const struct evidence *ev, bool is_new, struct err *e);

enum drop_reason {
	DROP_FAILED,
	DROP_COOLDOWN,
	DROP_HOURLY_CAP,
	DROP_REASONS,
	DROP_NONE = DROP_REASONS
};
/* Counts a capture that was due and did not happen. DROP_NONE only writes the file again. */
MUST_USE bool metrics_note_drop(const struct home *h, const struct config *c,
				enum drop_reason reason, struct err *e);
