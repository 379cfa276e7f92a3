/* Counting crashes, and recognising the repeats of a crash loop, which need not be kept whole. */
#pragma once

#include "collector/store/state.h"

/* Counts a crash by `key`, which is what is known without its stack. True if it was seen before. */
bool repeats_suspect(const struct store *s, struct span key);

/* Records a crash at `site`. True if enough crashes there have been kept whole lately. */
bool repeats_judge(const struct store *s, const char *site, uint64_t now_ns);

/* Adds a crash to the count for the label's fingerprint, if it has one. Returns the count, or 0. */
uint64_t repeats_count(const struct store *s, const struct label *label);
/* Has the label say how often its crash has been counted, unless this is the first time. */
void repeats_number(const struct store *s, struct label *label, struct arena *arena);
/* Reads that count into `out`, which is zero beforehand. False if the store has none. */
bool repeats_read(const struct store *s, const char *fingerprint, struct arena *arena,
		  struct crash_count *out);

/* Widens the count's `first` and `last` to include these times, either of which may be NULL. */
void crash_count_widen(struct crash_count *c, const char *first, const char *last);
