#include "collector/store/quota.h"

#define STEP_MIN (64 * KIB)
#define STEP_MAX (64 * MIB)
#define TRIAGE_SIZE (128 * KIB)
#define LABEL_SIZE (16 * KIB)
/* Room in which to rewrite a bundle without its memory part. */
#define REWRITE_MAX (32 * MIB)

void quota_restart(struct quota *q, enum quota_purpose purpose, uint64_t size)
{
	q->purpose = purpose;
	q->granted = q->size = size;
	claim_disk(q->claim, size, size);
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

static bool grant(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e)
{
	const struct retention *retention = &q->retention;
	SCOPED_FD int lock = 0;
	SCOPED(inventory) bundles = { 0 };
	SCOPED(ledger) others = { 0 };
	if (!store_lock(retention->store, &lock, e))
		return false;
	/* In this order, a bundle that is published meanwhile is counted twice, not missed. */
	ledger_read(retention->store, q->claim, &others);
	if (!store_list(retention->store, &bundles, e))
		return false;
	struct store_usage usage = { retention_space(retention->store, retention->config),
				     ledger_sum(&others), inventory_size(&bundles) };
	const uint64_t step = q->purpose == FOR_LABEL
				      ? LABEL_SIZE / 2
				      : MIN(MAX(size / 4, STEP_MIN),
					    MIN(STEP_MAX, usage.space.max_use / 64 + STEP_MIN));
	const bool is_keep_free =
		under_keep_free(q, &usage, expected_size) > over_max_use(q, &usage, expected_size);
	if (shortage(q, &usage, size) > 0) {
		/* A label is always written, but it takes the place of an older one if it can. */
		const bool is_label = q->purpose == FOR_LABEL;
		const uint64_t freed = retention_evict(
			retention, &bundles,
			(struct eviction){
				.wanted_bytes = is_label ? size + step - q->size
							 : shortage(q, &usage, size + step),
				.futile_below =
					is_label ? 0
						 : shortage(q, &usage, MAX(size, expected_size)),
				.strength = is_label		       ? SPARE_ALL_BUT_REPEATS
					    : q->purpose == FOR_TRIAGE ? SPARE_NOTHING
								       : SPARE_EACH_PROGRAM,
				.program = q->program,
				.why = is_keep_free ? "keep-free" : "max-use" });
		usage.used -= MIN(freed, usage.used);
		usage.space = retention_space(retention->store, retention->config);
	}
	if (shortage(q, &usage, size) > 0 && q->purpose != FOR_LABEL)
		return err_set(
			e, ENOSPC, "the store has no room for it within %s = %s",
			is_keep_free ? "keep-free" : "max-use",
			size_phrase(is_keep_free ? usage.space.keep_free : usage.space.max_use)
				.text);
	q->granted = size + (q->purpose == FOR_LABEL
				     ? step
				     : subtract_capped(step, shortage(q, &usage, size + step)));
	claim_disk(q->claim, q->granted, q->size);
	return true;
}

bool quota_grow(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e)
{
	if (size <= q->size)
		return true;
	/*
	 * Other programs write to this file system too, so a grant does not guarantee free space.
	 */
	const struct store_space space = retention_space(q->retention.store, q->retention.config);
	const bool is_above_keep_free = q->purpose == FOR_LABEL ||
					space.free >= add_capped(space.keep_free, size - q->size);
	if ((size > q->granted || !is_above_keep_free) && !grant(q, size, expected_size, e))
		return false;
	q->size = size;
	return true;
}
