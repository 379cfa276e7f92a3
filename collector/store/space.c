#include "collector/store/space.h"

#include <sys/statvfs.h>

#define SMALL_BUNDLE (1 * MIB)
enum { SMALL_DISK_SHARE = 20 };

struct store_space space_of(const struct store *s, const struct config *c)
{
	struct statvfs fs;
	const struct value *floor = config_get(c, SET_KEEP_FREE);
	const struct amount max_use = config_get(c, SET_MAX_USE)->amount;
	struct store_space space = { max_use.is_share ? UNLIMITED : max_use.value, 0, UNLIMITED,
				     UNLIMITED };

	if (fstatvfs(s->dir, &fs) == 0 && fs.f_blocks > 0) {
		const uint64_t total = (uint64_t)fs.f_blocks * fs.f_frsize;
		space = (struct store_space){ amount_of(max_use, total),
					      amount_of(floor->amount, total),
					      (uint64_t)fs.f_bavail * fs.f_frsize, total };
	}
	if (store_is_spool(s)) {
		/* Every service needs room in /run. */
		space.max_use =
			MIN(s->spool_max_bytes, max_use.is_share ? UNLIMITED : max_use.value);
		space.keep_free = space.total == UNLIMITED ? 0 : MIN(space.total / 2, SPOOL_MAX);
	} else if (floor == &c->defaults.values[SET_KEEP_FREE]) {
		/* The default would leave no room at all on a small disk. */
		space.keep_free = MIN(space.keep_free, space.total / SMALL_DISK_SHARE);
	}
	return space;
}

bool space_is_exhausted(const struct store *s, const struct config *c)
{
	SCOPED(inventory) bundles = { 0 };
	const struct store_space space = space_of(s, c);
	const uint64_t lacking =
		subtract_capped(add_capped(space.keep_free, SMALL_BUNDLE), space.free);

	return lacking > 0 &&
	       (!space_can_be_freed(&space) || !store_list(s, &bundles, ERR_IGNORED) ||
		inventory_size(&bundles) < lacking);
}

uint64_t inventory_size(const struct inventory *bundles)
{
	uint64_t total = 0;

	VEC_EACH(bundle, bundles)
		total += bundle->size;
	return total;
}
