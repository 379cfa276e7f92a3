#include "collector/pipeline/destination.h"

#include "collector/store/spool.h"

/* How much of a core must be written before its compression ratio is believed. */
#define FORECAST_AFTER (16 * MIB)
/* How long the store has to answer: while a process is held, and otherwise. */
#define HELD_PATIENCE (5 * SECOND)
#define PATIENCE (20 * SECOND)
enum { SHARE_OF_HOLD = 4 };

static void close_bundle(struct destination *d)
{
	bundle_writer_release(&d->writer);
	object_files_release(&d->objects);
	output_release(&d->output);
	quota_release(&d->quota);
	claim_release(&d->claim);
	store_release(&d->store);
}

void destination_release(struct destination *d)
{
	close_bundle(d);
	health_check_release(&d->health);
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
	return quota_grow(&d->quota, size, MAX(size * MAX(times, 1), d->expected_size), e);
}

/* An import's core is safe where it is, so an import fails instead of using the spool. */
static bool may_spool(const struct destination *d)
{
	return !d->request->output && d->kind != KIND_IMPORT && !store_is_spool(&d->store);
}

/* A crash cannot be had again, so before it is lost it goes to the spool, whatever the fault. */
static bool calls_for_spool(const struct destination *d, const struct err *failure,
			    bool is_last_try)
{
	static const int disk_faults[] = { ENOSPC, EDQUOT,  EROFS,	  EIO,
					   ESTALE, EUCLEAN, ERR_NO_ANSWER };

	ARRAY_EACH(code, disk_faults)
		if (*code == failure->code)
			return true;
	return is_last_try && d->kind == KIND_CRASH;
}

void destination_begin(struct destination *d, const struct request *r, enum capture_kind kind)
{
	d->request = r;
	d->kind = kind;
	if (may_spool(d))
		health_check_start(&d->health, r->home, r->config);
}

bool destination_answers(struct destination *d, const struct hold *hold)
{
	return health_check_await(&d->health,
				  hold_is_active(hold)
					  ? MIN(hold->limit.ns / SHARE_OF_HOLD, HELD_PATIENCE)
					  : PATIENCE);
}

static bool begin_bundle(struct destination *d, uint64_t wall_ns)
{
	d->quota = (struct quota){ .retention = { &d->store, d->request->config, d->request->home },
				   .claim = &d->claim };
	bundle_writer_begin(&d->writer, (struct sink){ d->output.draft.fd, make_room, d }, wall_ns);
	d->is_open = true;
	return true;
}

/* Leaves the destination as it was, unless the spool opens. */
static bool switch_to_spool(struct destination *d, const struct err *why)
{
	SCOPED(store) spool = { 0 };
	SCOPED(draft) draft = { 0 };

	if (!may_spool(d) || !spool_create(&spool, d->request->home, ERR_IGNORED) ||
	    !draft_open(&draft, spool.dir, 0600, ERR_IGNORED))
		return false;
	close_bundle(d);
	d->store_failure = *why;
	d->store = TAKE(spool);
	d->output.draft = TAKE(draft);
	return true;
}

static bool open_in_store(struct destination *d, const struct hold *hold, struct err *e)
{
	const struct request *r = d->request;
	const char *path = r->home->store.text;
	struct err why;

	if (!destination_answers(d, hold)) {
		err_set(&why, ERR_NO_ANSWER, "the store %s does not answer", path);
		if (switch_to_spool(d, &why))
			return true;
	}

	if (!store_create(&d->store, path, r->config, e) ||
	    !(draft_open(&d->output.draft, d->store.dir, 0600, e) ||
	      err_about(e, "the store %s", path)))
		return calls_for_spool(d, e, true) && switch_to_spool(d, e);
	if (space_is_exhausted(&d->store, r->config)) {
		err_set(&why, ENOSPC, "the disk of the store %s is full", path);
		switch_to_spool(d, &why);
	}
	return true;
}

bool destination_open(struct destination *d, const struct hold *hold, uint64_t wall_ns,
		      struct err *e)
{
	const char *output = d->request->output;

	if (d->is_open)
		return true;
	close_bundle(d);
	return (output ? output_open(&d->output, output, e) : open_in_store(d, hold, e)) &&
	       begin_bundle(d, wall_ns);
}

bool destination_fall_back(struct destination *d, const struct err *failure, bool is_last_try,
			   uint64_t wall_ns)
{
	return calls_for_spool(d, failure, is_last_try) && switch_to_spool(d, failure) &&
	       begin_bundle(d, wall_ns);
}

void destination_claim(struct destination *d, struct label label)
{
	if (!d->is_open || !destination_is_store(d) || d->claim.folder > 0)
		return;
	store_program_name(span_of(label.program), d->quota.program);

	ignore_result(claim_open(&d->claim, &d->store, &label, ERR_IGNORED));
}

void destination_prepare(struct destination *d, uint64_t core_bytes)
{
	if (destination_is_store(d))
		quota_prepare(&d->quota, core_bytes);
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
