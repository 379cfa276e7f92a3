/* Counting crashes, and telling those of a loop, which need not be kept whole. */
#pragma once

#include "collector/store/state.h"

/* Notes a crash by what is known without its stack. Returns whether one like it came before. */
bool repeats_suspect(const struct store *s, struct span clue);

/* Notes a crash at `site`. Returns whether enough of those have been kept whole lately. */
bool repeats_judge(const struct store *s, const char *site, uint64_t now_ns);

/* `label` gives the fingerprint, the time, the program and the signal. */
void repeats_count(const struct store *s, const json_t *label);
