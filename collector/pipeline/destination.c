#include "collector/pipeline/destination.h"

#include "base/sys/clock.h"
#include "collector/store/state.h"

/* How much of a core must be written before its compression ratio is believed. */
#define FORECAST_AFTER (16 * MIB)

void destination_release(struct destination *d)
{
	bundle_writer_release(&d->writer);
	output_release(&d->output);
	claim_release(&d->claim);
	store_release(&d->store);
}

static bool make_room(void *context, uint64_t size, struct err *e)
{
	struct destination *d = context;

	if (!destination_is_store(d)) {
		const uint64_t growth = subtract_capped(size, d->quota.size);
		d->quota.size += growth;
		return growth == 0 || d->quota.purpose != FOR_BULK ||
		       output_check_room(d->output.draft.fd, growth, e);
	}
	/* The rest may well compress better than the start did, so the forecast is halved. */
	const uint64_t done = atomic_load(&d->core_done);
	const uint64_t times = done >= FORECAST_AFTER ? d->core_total / done / 2 : 0;
	return quota_grow(&d->quota, size, size * MAX(times, 1), e);
}

static bool open_in_store(struct destination *d, const struct request *r, struct err *e)
{
	return store_create(&d->store, r->home->store.text, r->config, e) &&
	       (draft_open(&d->output.draft, d->store.dir, 0600, e) ||
		err_about(e, "the store %s", d->store.path.text));
}

bool destination_open(struct destination *d, const struct request *r, uint64_t wall_ns,
		      struct err *e)
{
	d->quota = (struct quota){ .retention = { &d->store, r->config, r->home },
				   .claim = &d->claim };
	return (r->output ? output_open(&d->output, r->output, e) : open_in_store(d, r, e)) &&
	       bundle_writer_begin(&d->writer, (struct sink){ d->output.draft.fd, make_room, d },
				   wall_ns, e);
}

void destination_claim(struct destination *d, struct label label)
{
	if (!destination_is_store(d) || d->claim.folder > 0)
		return;
	store_program_name(span_of(label.program), d->quota.program);
	/* A record of the store has little room. */
	label.exe = label.unit = label.incident = NULL;
	label.escrow = (struct texts){ 0 };
	ignore_result(claim_open(&d->claim, &d->store, &label, ERR_IGNORED));
}

bool destination_rewind(struct destination *d, uint64_t size, enum quota_purpose purpose,
			struct err *e)
{
	if (!container_rewind(&d->writer.container, size, e))
		return false;
	quota_restart(&d->quota, purpose, size);
	return true;
}

bool destination_publish(struct destination *d, const struct evidence *ev, uint64_t wall_ns,
			 struct err *e)
{
	if (!destination_is_store(d))
		return output_publish(&d->output, e);
	const struct path name = store_name(wall_ns, span_of(ev->process.comm), ev->id);
	d->output.path = path_format("%s/%s", d->store.path.text, name.text);
	return (store_adopt_file(&d->store, d->output.draft.fd, wall_ns, e) &&
		draft_publish(&d->output.draft, name.text, DRAFT_NEW, e)) ||
	       err_about(e, "%s", d->output.path.text);
}

void destination_tidy(struct destination *d, const struct request *r)
{
	SCOPED_FD int lock = 0;
	SCOPED(inventory) bundles = { 0 };

	claim_release(&d->claim);
	if (!r->config_is_fallback)
		state_save_config(&d->store, r->config);
	/* The new bundle is still locked, so retention cannot delete it. */
	if (!interrupt_pending() && store_lock(&d->store, &lock, ERR_IGNORED) &&
	    store_list(&d->store, &bundles, ERR_IGNORED))
		ignore_result(retention_expire(&d->quota.retention, &bundles, ERR_IGNORED));
}
