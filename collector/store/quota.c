#include "collector/store/quota.h"

#include "collector/store/objects.h"
#include "collector/store/reserve.h"

#define STEP_MIN (64 * KIB)
#define STEP_MAX (64 * MIB)
#define TRIAGE_SIZE (128 * KIB)
#define LABEL_SIZE (16 * KIB)
/* Room in which to rewrite a bundle without its memory part. */
#define REWRITE_MAX (32 * MIB)

void quota_release(struct quota *q)
{
	inventory_release(&q->bundles);
	q->listed_stamp = 0;
}

static uint64_t stamp_of(const struct store *s)
{
	struct stat st;

	return fstat(s->dir, &st) == 0
		       ? (uint64_t)st.st_ctim.tv_sec * SECOND + (uint64_t)st.st_ctim.tv_nsec
		       : 0;
}

/* A change within one tick of the last can be missed. The grants for triage then make up for it. */
static bool list_store(struct quota *q, struct err *e)
{
	const uint64_t stamp = stamp_of(q->retention.store);

	if (q->purpose == FOR_BULK && stamp != 0 && stamp == q->listed_stamp)
		return true;
	quota_release(q);
	if (!store_list(q->retention.store, &q->bundles, e))
		return false;
	q->listed_stamp = stamp;
	return true;
}

void quota_restart(struct quota *q, enum quota_purpose purpose, uint64_t size)
{
	quota_release(q);
	q->purpose = purpose;
	q->granted = q->size = size;
	claim_disk(q->claim, size, size);
}

bool quota_lock(struct quota *q, int *lock)
{
	q->lock_is_stuck = q->lock_is_stuck || !store_lock_briefly(q->retention.store, lock);
	return !q->lock_is_stuck;
}

struct store_usage {
	struct store_space space;
	struct claimed others;
	uint64_t used;
};

/* These two say by how much max-use or keep-free would be passed if the file grew to `size`. */
static uint64_t over_max_use(const struct quota *q, const struct store_usage *usage, uint64_t size)
{
	const uint64_t spare = q->purpose == FOR_BULK ? MIN((usage->others.count + 4) * TRIAGE_SIZE,
							    usage->space.max_use / 4)
						      : 0;
	return subtract_capped(add_capped(usage->used + usage->others.disk_bytes + spare, size),
			       usage->space.max_use);
}

static uint64_t under_keep_free(const struct quota *q, const struct store_usage *usage,
				uint64_t size)
{
	const uint64_t labels = (usage->others.count + 4) * LABEL_SIZE;
	const uint64_t bulk =
		(usage->others.count + 4) * TRIAGE_SIZE +
		MIN(subtract_capped(usage->space.total, usage->space.keep_free) / 64, REWRITE_MAX);
	const uint64_t spare = q->purpose == FOR_BULK	  ? bulk
			       : q->purpose == FOR_TRIAGE ? labels
							  : 0;
	const uint64_t needed =
		add_capped(usage->space.keep_free, spare + usage->others.unwritten_bytes);
	return subtract_capped(add_capped(needed, subtract_capped(size, q->size)),
			       usage->space.free);
}

static uint64_t shortage(const struct quota *q, const struct store_usage *usage, uint64_t size)
{
	return MAX(over_max_use(q, usage, size), under_keep_free(q, usage, size));
}

static bool lacks_keep_free(const struct quota *q, const struct store_usage *usage, uint64_t size)
{
	return under_keep_free(q, usage, size) > over_max_use(q, usage, size);
}

static uint64_t step_of(const struct quota *q, uint64_t size, uint64_t expected_size)
{
	const uint64_t max_use = space_of(q->retention.store, q->retention.config).max_use;

	return q->purpose == FOR_LABEL ? LABEL_SIZE / 2
				       : MIN(MAX(MAX(size, expected_size / 4) / 4, STEP_MIN),
					     MIN(STEP_MAX, max_use / 64 + STEP_MIN));
}

static void evict(struct quota *q, struct store_usage *usage, uint64_t size, uint64_t expected_size)
{
	const uint64_t step = step_of(q, size, expected_size);
	/* A label is always written, but it takes the place of an older one if it can. */
	const bool is_label = q->purpose == FOR_LABEL;
	const struct eviction need = {
		.wanted_bytes = is_label ? size + step - q->size : shortage(q, usage, size + step),
		.futile_below = is_label ? 0 : shortage(q, usage, MAX(size, expected_size)),
		.strength = is_label		       ? SPARE_ALL_BUT_REPEATS
			    : q->purpose == FOR_TRIAGE ? SPARE_NOTHING
						       : SPARE_EACH_PROGRAM,
		.program = q->program,
		.why = lacks_keep_free(q, usage, expected_size) ? "keep-free" : "max-use"
	};

	if (!space_can_be_freed(&usage->space))
		return;
	usage->used =
		subtract_capped(usage->used, retention_evict(&q->retention, &q->bundles, need));
	q->listed_stamp = stamp_of(q->retention.store);
	usage->space = space_of(q->retention.store, q->retention.config);
}

static bool refuse(const struct quota *q, const struct store_usage *usage, uint64_t expected_size,
		   struct err *e)
{
	if (store_is_spool(q->retention.store))
		return err_set(e, ENOSPC,
			       "the store could not be written, and its spool in memory "
			       "has no room for it");
	return lacks_keep_free(q, usage, expected_size)
		       ? err_set(e, ENOSPC, "the store has no room for it within keep-free = %s",
				 size_phrase(usage->space.keep_free).text)
		       : err_set(e, EFBIG, "the store has no room for it within max-use = %s",
				 size_phrase(usage->space.max_use).text);
}

static bool measure(struct quota *q, struct store_usage *out, struct err *e)
{
	const struct store *store = q->retention.store;
	SCOPED(ledger) others = { 0 };

	/* In this order, a bundle that is published meanwhile is not missed. */
	ledger_read(store, q->claim, &others);
	if (!list_store(q, e))
		return false;
	*out = (struct store_usage){ space_of(store, q->retention.config),
				     ledger_sum(&others, &q->bundles),
				     store_used_bytes(store, &q->bundles) + reserve_size(store) };
	return true;
}

void quota_prepare(struct quota *q, uint64_t size)
{
	struct store_usage usage;

	if (measure(q, &usage, ERR_IGNORED) && shortage(q, &usage, size) > 0)
		retention_inspect(&q->retention, &q->bundles);
}

/* Sets `granted`. What that may become has been claimed already. */
static bool grant_claimed(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e)
{
	const uint64_t step = step_of(q, size, expected_size);
	struct store_usage usage;

	if (!measure(q, &usage, e))
		return false;
	if (shortage(q, &usage, size) > 0)
		evict(q, &usage, size, expected_size);
	if (shortage(q, &usage, size) > 0 && q->purpose != FOR_LABEL)
		return refuse(q, &usage, expected_size, e);
	q->granted = size + (q->purpose == FOR_LABEL
				     ? step
				     : subtract_capped(step, shortage(q, &usage, size + step)));
	return true;
}

/* Each capture claims before it looks, so of two that race, at least one counts the other. */
static bool grant(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e)
{
	SCOPED_FD int lock = 0;

	quota_lock(q, &lock);
	claim_disk(q->claim, size + step_of(q, size, expected_size), q->size);
	const bool is_granted = grant_claimed(q, size, expected_size, e);
	claim_disk(q->claim, q->granted, q->size);
	return is_granted;
}

bool quota_grow(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e)
{
	if (size <= q->size)
		return true;
	/*
	 * Other programs write to this file system too, so a grant does not guarantee free space.
	 */
	const struct store_space space = space_of(q->retention.store, q->retention.config);
	const bool is_above_keep_free = q->purpose == FOR_LABEL ||
					space.free >= add_capped(space.keep_free, size - q->size);
	if ((size > q->granted || !is_above_keep_free) && !grant(q, size, expected_size, e))
		return false;
	q->size = size;
	return true;
}
