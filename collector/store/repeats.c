#include "collector/store/repeats.h"

#include "bundle/evidence/schema.h"
#include "bundle/hash.h"

/* Of a crash loop, the first few crashes are kept whole, and then one in each period. */
enum { FIRST_KEPT = 3 };
#define THEN_ONE_IN HOUR
#define LOOP_ENDS_AFTER DAY

struct sightings {
	struct number count;
	json_t *unknown;
};

struct crash_site {
	struct number last_ns;		  /* the latest crash */
	struct number kept, last_kept_ns; /* the crashes of this loop that were kept whole */
	json_t *unknown;
};

static STRUCT_SHAPE(sightings, FIELD(sightings, count));
static STRUCT_SHAPE(crash_site, FIELD(crash_site, last_ns), FIELD(crash_site, kept),
		    FIELD(crash_site, last_kept_ns));

bool repeats_suspect(const struct store *s, struct span key)
{
	const struct phrase name = phrase_format("clue-%.16s", hash_of(key).hex);
	SCOPED(state_record) r = { 0 };
	struct sightings seen = { 0 };

	if (!state_record_open(&r, s, STATE_SITES, name.text, ERR_IGNORED))
		return false;
	state_record_get(&r, &sightings_shape, &seen);
	seen.count = number_of(number_or(seen.count, 0) + 1);
	ignore_result(state_record_put(&r, &sightings_shape, &seen, ERR_IGNORED));
	return seen.count.value > 1;
}

bool repeats_judge(const struct store *s, const char *site, uint64_t now_ns)
{
	SCOPED(state_record) r = { 0 };
	struct crash_site past = { 0 };

	if (!state_record_open(&r, s, STATE_SITES, site, ERR_IGNORED))
		return false;
	state_record_get(&r, &crash_site_shape, &past);
	const bool is_same_loop =
		subtract_capped(now_ns, number_or(past.last_ns, 0)) < LOOP_ENDS_AFTER;
	const uint64_t kept = is_same_loop ? number_or(past.kept, 0) : 0;
	const uint64_t last_kept = number_or(past.last_kept_ns, 0);
	/* The clock may have been set back. */
	const bool is_repeat =
		kept >= FIRST_KEPT && MAX(now_ns, last_kept) - MIN(now_ns, last_kept) < THEN_ONE_IN;
	past.last_ns = number_of(now_ns);
	if (!is_repeat) {
		past.kept = number_of(kept + 1);
		past.last_kept_ns = number_of(now_ns);
	}
	ignore_result(state_record_put(&r, &crash_site_shape, &past, ERR_IGNORED));
	return is_repeat;
}

/* The times are RFC 3339 in UTC, so they compare as text. */
void crash_count_widen(struct crash_count *c, const char *first, const char *last)
{
	if (first && (!c->first || strcmp(first, c->first) < 0))
		c->first = first;
	if (last && (!c->last || strcmp(last, c->last) > 0))
		c->last = last;
}

uint64_t repeats_count(const struct store *s, const struct label *label)
{
	SCOPED(state_record) r = { 0 };
	struct crash_count seen = { 0 };

	if (!label->time || !label->fingerprint ||
	    !state_record_open(&r, s, STATE_CRASHES, label->fingerprint, ERR_IGNORED))
		return 0;
	state_record_get(&r, &crash_count_shape, &seen);
	seen.count = number_of(number_or(seen.count, 0) + 1);
	crash_count_widen(&seen, label->time, label->time);
	seen.program = text_or(label->program, seen.program);
	seen.signal = text_or(label->signal, seen.signal);
	ignore_result(state_record_put(&r, &crash_count_shape, &seen, ERR_IGNORED));
	return seen.count.value;
}

void repeats_number(const struct store *s, struct label *label, struct arena *arena)
{
	struct crash_count seen = { 0 };

	if (label->fingerprint && repeats_read(s, label->fingerprint, arena, &seen) &&
	    seen.count.value > 0) {
		label->occurrence = number_of(seen.count.value + 1);
		label->first_seen = seen.first;
	}
}

bool repeats_read(const struct store *s, const char *fingerprint, struct arena *arena,
		  struct crash_count *out)
{
	json_auto_t *record = state_read_one(s, STATE_CRASHES, fingerprint);

	return shape_read(&crash_count_shape, record, arena, out);
}
