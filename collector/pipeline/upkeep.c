#include "collector/pipeline/upkeep.h"

#include <sys/file.h>

#include "base/sys/clock.h"
#include "collector/store/ages.h"
#include "collector/store/metrics.h"
#include "collector/store/reserve.h"
#include "collector/store/spool.h"

/* If another command is stuck with the lock, expiry is left to the next capture. */
static void expire(struct destination *d, const char *arrived)
{
	SCOPED_FD int lock = 0;
	SCOPED(inventory) bundles = { 0 };
	const bool is_locked = quota_lock(&d->quota, &lock);

	if (!store_list(&d->store, &bundles, ERR_IGNORED))
		return;
	ages_measure(&d->store, &bundles, arrived, false);
	if (!is_locked || interrupt_pending())
		return;
	ignore_result(retention_expire(&d->quota.retention, &bundles, ERR_IGNORED));
	reserve_refill(&d->store, d->request->config, &bundles);
}

/* If the bundle gets there, the destination becomes the store. */
static bool move_to_store(struct destination *d)
{
	const struct request *r = d->request;
	SCOPED(store) store = { 0 };
	const struct path path =
		path_format("%s/%s", r->home->store.text, path_name(d->output.path.text));

	if (!store_create(&store, r->home->store.text, r->config, ERR_IGNORED))
		return false;
	ignore_result(
		spool_empty_into(&(struct retention){ &store, r->config, r->home }, ERR_IGNORED));
	/* A shared lock keeps retention from deleting the new bundle, as the draft's did. */
	if (!store_open_file(&store, path_name(path.text), &d->output.draft.fd, ERR_IGNORED))
		return false;
	flock(d->output.draft.fd, LOCK_SH | LOCK_NB);
	store_release(&d->store);
	d->store = TAKE(store);
	d->output.path = path;
	return true;
}

void upkeep_deliver(struct destination *d)
{
	claim_release(&d->claim);
	if (!store_is_spool(&d->store))
		return;
	expire(d, path_name(d->output.path.text));
	draft_release(&d->output.draft);
	if (!health_check_await(&d->health, 0) || !move_to_store(d))
		request_notify(d->request,
			       "%s, so the bundle waits in memory, where a reboot would lose it; a "
			       "later capture or 'inquest prune' moves it",
			       d->store_failure.text);
}

void upkeep_run(struct destination *d, const struct evidence *ev, bool is_new)
{
	const struct request *r = d->request;
	struct err e;

	if (store_is_spool(&d->store))
		return;
	if (!r->config_is_fallback)
		state_save_config(&d->store, r->config);
	if (r->is_unattended)
		reserve_enable(&d->store);
	expire(d, path_name(d->output.path.text));
	if (!interrupt_pending())
		ignore_result(spool_empty_into(&d->quota.retention, ERR_IGNORED));
	if (!metrics_note_capture(&d->store, r->config, ev, is_new, &e))
		request_notify(r, "%s", e.text);
}
