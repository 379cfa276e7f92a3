#include "collector/pipeline/seal.h"

#include "base/sys/clock.h"
#include "bundle/evidence/schema.h"
#include "bundle/part/estimate.h"
#include "capture/modules/store.h"

/* A module can span far more addresses than its file has bytes. */
#define BINARIES_ESTIMATE_MAX (64 * MIB)

// NOLINTNEXTLINE(readability-non-const-parameter): a source may lower `len`
static bool read_plan(void *plan, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	return reader_read(plan_extent_reader(plan), offset, into, *len, e);
}

bool core_content_of_plan(struct core_content *c, struct plan *plan, struct err *e)
{
	c->source = (struct source){ read_plan, plan };
	c->size = plan->layout->size;
	c->extents = &plan->extents;
	return plan_list_extents(plan, e);
}

static bool add_raw_files(struct part_writer *part, const struct evidence *ev, struct err *e)
{
	VEC_EACH(file, &ev->files)
		if (file->part == part->id && part_check_name(part, file->name, ERR_IGNORED) &&
		    !part_add_bytes(part, file->name, buf_span(&file->bytes), e))
			return false;
	return true;
}

struct core_reading {
	const struct core_content *core;
	struct destination *destination;
};

static bool read_core(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	const struct core_reading *r = context;
	const struct core_content *core = r->core;

	if (core->may_give_up && interrupt_pending())
		return err_set(e, ERR_INTERRUPTED, "we were told to end");
	if (core->may_give_up && hold_is_active(core->hold) &&
	    deadline_passed(core->hold->method.deadline))
		return err_set(e, ERR_DEADLINE, "time ran out");
	atomic_fetch_add(&r->destination->core_done, *len);
	progress_add(r->destination->request->progress, *len);
	return core->source.read(core->source.context, offset, into, len, e);
}

static uint64_t stored_size(const struct core_content *core)
{
	return core->extents ? extents_total(core->extents) : core->size;
}

static bool write_core(struct destination *d, const struct core_content *core, struct err *e)
{
	struct core_reading reading = { core, d };
	const struct tar_header header = {
		.name = "core", .type = TAR_FILE, .size = core->size, .extents = core->extents
	};

	d->core_total = stored_size(core);
	const bool is_added =
		part_add(&d->writer.part, header,
			 (struct source){ read_core, &reading, core->source.sequential }, e);
	atomic_store(&d->core_done, 0);
	if (!is_added)
		return false;
	if (core->may_give_up && hold_has_lapsed(core->hold))
		return hold_explain_lapse(core->hold, e);
	if (core->hold)
		hold_let_go(core->hold);
	return true;
}

static bool add_core(struct destination *d, const struct core_content *core, struct err *e)
{
	progress_begin(d->request->progress, "sealing the core", stored_size(core));
	const bool is_added = write_core(d, core, e);
	progress_end(d->request->progress);
	return is_added;
}

bool seal_drop_part(struct destination *d, struct modules *modules, struct err *e)
{
	modules_unstore(modules, d->writer.part.id);
	return bundle_drop_part(&d->writer, e) &&
	       destination_rewind(d, d->writer.container.size, FOR_BULK, e);
}

/* Drops a part that has failed. Each file that cannot be read costs one more try, without it. */
static bool may_try_again(struct destination *d, struct modules *modules, size_t tries,
			  const struct err *failure)
{
	enum { FILES_PER_MODULE = 3 };

	return seal_drop_part(d, modules, ERR_IGNORED) && failure->code == ERR_RETRY &&
	       tries <= FILES_PER_MODULE * modules->len + modules->split_file_count;
}

/* A core is kept only together with its binaries, which compress to about a third. */
static uint64_t estimate_binaries(const struct modules *modules)
{
	uint64_t mapped = 0;

	VEC_EACH(m, modules)
		mapped += m->end - m->start;
	return MIN(mapped / 3, BINARIES_ESTIMATE_MAX);
}

bool seal_memory(struct destination *d, const struct recipients *readers,
		 const struct core_content *core, struct image *i, struct evidence *ev,
		 struct err *e)
{
	size_t tries = 0;
	bool is_sealed = false;

	VEC_EACH(m, &i->modules)
		if (m->in_memory && core)
			module_open(&i->modules, m, &i->saved, ev);
	/* No old bundle is deleted for a core that will not fit anyway. */
	if (core && core->may_give_up && destination_is_store(d))
		d->expected_size = part_estimate(core->source, stored_size(core)) +
				   estimate_binaries(&i->modules);
	do {
		is_sealed = bundle_begin_part(&d->writer, PART_MEMORY, readers, e) &&
			    add_raw_files(&d->writer.part, ev, e) &&
			    (!core || (modules_store(&i->modules, &d->writer.part, ev, e) &&
				       add_core(d, core, e))) &&
			    bundle_end_part(&d->writer, e);
	} while (!is_sealed && may_try_again(d, &i->modules, tries++, e));
	d->expected_size = 0;
	return is_sealed;
}

/* An object's bytes must not depend on when it was made. */
static void use_objects(struct destination *d)
{
	struct bundle_writer *w = &d->writer;

	object_files_release(&d->objects);
	if (!config_get(d->request->config, SET_DEDUPE)->amount.value || !destination_is_store(d) ||
	    store_is_spool(&d->store))
		return;
	d->objects.store = &d->store;
	w->part.mtime_s = 0;
	w->part.cache = object_files_cache(&d->objects, &w->part_readers);
}

/* For a moment, the disk has the new objects both in the bundle and beside it. */
static bool deduplicate(struct destination *d, struct err *e)
{
	const struct store_space space = space_of(&d->store, d->request->config);
	uint64_t growth = d->writer.container.size - d->writer.part_start;
	SCOPED(draft) temporary = { 0 };
	struct err obstacle = { 0 };

	VEC_EACH(object, &d->writer.part.objects)
		growth -= object->file.read ? object->len : 0;
	if (space.free < add_capped(space.keep_free, growth))
		err_format(&obstacle, ENOSPC, "that would pass keep-free");
	else if (draft_open(&temporary, d->store.dir, 0600, &obstacle) &&
		 !bundle_dedupe_part(&d->writer, object_files_sink(&d->objects), temporary.fd,
				     &obstacle, e))
		return false;
	if (d->writer.deduplication.says.type != CUSTODY_DEDUPE)
		request_notify(d->request, "its binaries are not deduplicated: %s", obstacle.text);
	return true;
}

bool seal_binaries(struct destination *d, const struct recipients *readers, struct modules *modules,
		   struct evidence *ev, struct err *e)
{
	struct bundle_writer *w = &d->writer;
	size_t tries = 0;

	do {
		if (!bundle_begin_part(w, PART_BINARIES, readers, e))
			continue;
		use_objects(d);
		if (modules_store(modules, &w->part, ev, e) && bundle_end_part(w, e) &&
		    (w->part.objects.len == 0 || deduplicate(d, e)))
			return true;
	} while (may_try_again(d, modules, tries++, e));
	return false;
}

bool seal_triage(struct destination *d, const struct recipients *readers, const struct evidence *ev,
		 struct err *e)
{
	SCOPED(buf) text = { 0 };

	evidence_format(&text, ev);
	return buf_check(&text, e) && bundle_begin_part(&d->writer, PART_TRIAGE, readers, e) &&
	       part_add_bytes(&d->writer.part, EVIDENCE_NAME, buf_span(&text), e) &&
	       add_raw_files(&d->writer.part, ev, e) && bundle_end_part(&d->writer, e);
}
