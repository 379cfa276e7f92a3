#include "collector/store/repeats.h"

#include "bundle/hash.h"

enum { FIRST_KEPT = 3 };
#define THEN_ONE_IN HOUR
#define LOOP_ENDS_AFTER DAY

bool repeats_suspect(const struct store *s, struct span clue)
{
	SCOPED(state_record) r = { 0 };
	if (!state_record_open(&r, s, STATE_SITES,
			       path_format("clue-%.16s", hash_of(clue).hex).text, ERR_IGNORED))
		return false;
	const uint64_t seen = json_count_or(r.json, "count", 0);
	json_put_count(r.json, "count", seen + 1);
	ignore_result(state_write(r.fd, r.json, ERR_IGNORED));
	return seen > 0;
}

bool repeats_judge(const struct store *s, const char *site, uint64_t now_ns)
{
	SCOPED(state_record) r = { 0 };
	if (!state_record_open(&r, s, STATE_SITES, site, ERR_IGNORED))
		return false;
	const bool goes_on =
		subtract_capped(now_ns, json_count_or(r.json, "last_ns", 0)) < LOOP_ENDS_AFTER;
	const uint64_t kept = goes_on ? json_count_or(r.json, "kept", 0) : 0;
	const uint64_t last_kept = json_count_or(r.json, "last_kept_ns", 0);
	/* The clock may have been set back. */
	const bool is_repeat =
		kept >= FIRST_KEPT && MAX(now_ns, last_kept) - MIN(now_ns, last_kept) < THEN_ONE_IN;
	json_put_count(r.json, "last_ns", now_ns);
	if (!is_repeat) {
		json_put_count(r.json, "kept", kept + 1);
		json_put_count(r.json, "last_kept_ns", now_ns);
	}
	ignore_result(state_write(r.fd, r.json, ERR_IGNORED));
	return is_repeat;
}

void repeats_count(const struct store *s, const json_t *label)
{
	SCOPED(state_record) r = { 0 };
	const char *time = json_text(label, "time");
	const char *fingerprint = json_text(label, "fingerprint");
	if (!time || !fingerprint ||
	    !state_record_open(&r, s, STATE_CRASHES, fingerprint, ERR_IGNORED))
		return;
	json_put_count(r.json, "count", json_count_or(r.json, "count", 0) + 1);
	if (strcmp(time, json_text_or(r.json, "first", "~")) < 0)
		json_put_from_as(r.json, "first", label, "time");
	if (strcmp(time, json_text_or(r.json, "last", "")) > 0)
		json_put_from_as(r.json, "last", label, "time");
	json_put_from(r.json, "program", label);
	json_put_from(r.json, "signal", label);
	ignore_result(state_write(r.fd, r.json, ERR_IGNORED));
}
