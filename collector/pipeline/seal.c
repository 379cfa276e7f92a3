#include "collector/pipeline/seal.h"

#include "base/sys/clock.h"
#include "capture/memory/stacks.h"
#include "capture/modules/jit.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/pipeline/describe.h"
#include "collector/pipeline/hooks.h"
#include "collector/pipeline/take.h"
#include "collector/store/metrics.h"
#include "collector/store/repeats.h"

/* How much of a core must be written before its ratio is believed. */
#define FORECAST_AFTER (16 * MIB)

static bool make_room(void *context, uint64_t size, struct err *e)
{
	struct job *j = context;
	if (j->store.dir <= 0) {
		const uint64_t growth = subtract_capped(size, j->quota.size);
		j->quota.size += growth;
		return growth == 0 || j->quota.purpose != FOR_BULK ||
		       output_check_room(j->output.draft.fd, growth, e);
	}
	/* The rest may well shrink better than the start did, so this errs towards trying. */
	const uint64_t done = atomic_load(&j->core_done);
	const uint64_t times = done >= FORECAST_AFTER ? j->core_total / done / 2 : 0;
	return quota_grow(&j->quota, size, size * MAX(times, 1), e);
}

struct sink seal_sink(struct job *j)
{
	return (struct sink){ j->output.draft.fd, make_room, j };
}

static bool add_attachments(struct job *j, struct err *e)
{
	VEC_EACH(file, &j->evidence.files)
		if (file->part == j->writer.part.id &&
		    part_check_name(&j->writer.part, file->name, ERR_IGNORED) &&
		    !part_add_bytes(&j->writer.part, file->name, buf_span(&file->bytes), e))
			return false;
	return true;
}

struct core_copy {
	struct job *job;
	const struct core_content *content;
	bool may_give_up;
};

static bool read_core(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	const struct core_copy *c = context;
	const struct source *source = &c->content->source;
	if (c->may_give_up && interrupt_pending())
		return err_set(e, ERR_INTERRUPTED, "we were told to end");
	if (c->may_give_up && c->job->is_held && deadline_passed(c->job->hold.deadline))
		return err_set(e, ERR_DEADLINE, "time ran out");
	atomic_fetch_add(&c->job->core_done, *len);
	return source->read ? source->read(source->context, offset, into, len, e)
			    : reader_read(plan_reader(c->content->plan), offset, into, *len, e);
}

static bool add_core(struct job *j, const struct core_content *core, struct err *e)
{
	/* A stream ends by itself when it must, and what has come of it is then kept. */
	struct core_copy copy = { j, core, j->keeping == KEEP_CORE && !core->source.sequential };
	const struct tar_header header = {
		.name = "core",
		.type = TAR_FILE,
		.size = core->plan ? core->plan->layout->size : core->size,
		.extents = core->plan ? &core->plan->extents : core->extents
	};
	j->core_total = header.extents ? extents_total(header.extents) : header.size;
	const bool added =
		part_add(&j->writer.part, header,
			 (struct source){ read_core, &copy, core->source.sequential }, e);
	atomic_store(&j->core_done, 0);
	if (!added || (j->is_held && core->plan && !job_check_hold(j, e)))
		return false;
	job_let_go(j);
	return true;
}

static bool restart(struct job *j, enum quota_purpose purpose, uint64_t size, struct err *e)
{
	if (!container_rewind(&j->writer.container, size, e))
		return false;
	quota_restart(&j->quota, purpose, size);
	return true;
}

static bool write_memory(struct job *j, const struct core_content *core, struct err *e)
{
	struct image *i = &j->image;
	VEC_EACH(m, &i->modules)
		if (m->in_memory && core)
			module_open(&i->modules, m, &i->saved, &j->evidence);
	return bundle_begin_part(&j->writer, PART_MEMORY, &j->policy.full, e) &&
	       add_attachments(j, e) &&
	       (!core || (modules_store(&i->modules, &j->writer.part, &j->evidence, e) &&
			  add_core(j, core, e))) &&
	       bundle_end_part(&j->writer, e);
}

static bool write_binaries(struct job *j, const struct core_content *unused, struct err *e)
{
	(void)unused;
	return bundle_begin_part(&j->writer, PART_BINARIES, &j->policy.triage, e) &&
	       modules_store(&j->image.modules, &j->writer.part, &j->evidence, e) &&
	       bundle_end_part(&j->writer, e);
}

static bool drop_part(struct job *j, struct err *e)
{
	modules_unstore(&j->image.modules, j->writer.part.id);
	return bundle_drop_part(&j->writer, e) && restart(j, FOR_BULK, j->writer.container.size, e);
}

bool seal_take_back(struct job *j, struct err *e)
{
	j->core_is_written = false;
	return drop_part(j, e);
}

/* Each module that cannot be read costs one more try, without it. */
static bool write_part(struct job *j,
		       bool (*write)(struct job *, const struct core_content *, struct err *),
		       const struct core_content *core, struct err *e)
{
	for (size_t tries = 0;; tries++) {
		if (write(j, core, e))
			return true;
		if (!drop_part(j, ERR_IGNORED) || e->code != ERR_RETRY ||
		    tries > 3 * j->image.modules.len)
			return false;
	}
}

bool seal_memory(struct job *j, const struct core_content *core, struct err *e)
{
	job_attach_logs(j);
	j->core_is_written = write_part(j, write_memory, core, e) && core;
	return json_at(j->writer.parts, part_name(PART_MEMORY)) != NULL;
}

static bool seal_stacks(struct job *j, struct err *e)
{
	struct image *i = &j->image;
	SCOPED(core_layout) layout = { .arch = i->arch };
	SCOPED(buf) head = { 0 };
	SCOPED(plan) plan = { .layout = &layout, .copied = &i->saved };
	if (!i->has_stacks || j->core == CORE_NONE)
		return seal_memory(j, NULL, e);
	if (!stacks_make_core(&i->saved, &i->mappings, buf_span(&i->notes.bytes), &layout, &head,
			      e))
		return false;
	plan.head = buf_span(&head);
	return plan_make(&plan, UNLIMITED, UNLIMITED, e) &&
	       seal_memory(j, &(struct core_content){ .plan = &plan }, e);
}

static bool seal_staged(struct job *j, struct err *e)
{
	struct image *i = &j->image;
	const bool sealed =
		seal_memory(j,
			    &(struct core_content){ .plan = &i->plan,
						    .source = source_of_span(&i->stage.filled) },
			    e);
	stage_release(&i->stage);
	claim_staging(&j->claim, 0, 0);
	return sealed;
}

static void describe_capture(struct job *j)
{
	const char *core = !j->core_is_written	     ? "none"
			   : j->keeping != KEEP_CORE ? "stacks"
			   : j->core_is_truncated    ? "truncated"
						     : "complete";
	if (!json_at(j->writer.parts, part_name(PART_MEMORY)))
		json_object_del(j->evidence.json, "attachments");
	json_put_text(j->capture, "core", core);
	json_list(j->capture, "core_missing");
	json_list(j->evidence.json, "gaps");
	json_put_text(j->capture, "degraded", j->degraded);
	json_put_ms(j->capture, "total_ms", clock_now() - j->started_ns);
	json_put_ms(j->capture, "cpu_ms", clock_cpu_ns() - j->started_cpu_ns);
	modules_describe(&j->image.modules, &j->evidence);
}

static bool seal_triage(struct job *j, struct err *e)
{
	SCOPED(buf) text = { 0 };
	json_format(&text, j->evidence.json,
		    json_array_size(json_at(j->evidence.json, "threads")) > 100 ? JSON_COMPACT
										: JSON_INDENT(1));
	return buf_check(&text, e) &&
	       bundle_begin_part(&j->writer, PART_TRIAGE, &j->policy.triage, e) &&
	       part_add_bytes(&j->writer.part, EVIDENCE_NAME, buf_span(&text), e) &&
	       add_attachments(j, e) && bundle_end_part(&j->writer, e);
}

static void open_binaries(struct job *j)
{
	struct image *i = &j->image;
	VEC_EACH(m, &i->modules)
		if (!m->in_memory && module_open(&i->modules, m, &i->saved, &j->evidence) &&
		    !interrupt_pending())
			module_find_debug_files(&i->modules, m, &j->evidence);
}

/* Writes what `keeping` says, going on from a memory part that is there already. */
static bool seal_parts(struct job *j, const struct signer *signer, struct err *e)
{
	const bool wants_memory =
		j->keeps_memory && j->keeping <= KEEP_STACKS_ALONE && !j->core_is_written;
	if (wants_memory &&
	    !(j->keeping == KEEP_CORE && j->image.stage.filled.len > 0 ? seal_staged(j, e)
								       : seal_stacks(j, e)))
		return false;
	if (j->keeping <= KEEP_STACKS && j->image.modules.len > 0 &&
	    !write_part(j, write_binaries, NULL, e))
		return false;
	describe_capture(j);
	json_auto_t *label = job_label(j);
	return restart(j, j->keeping == KEEP_LABEL ? FOR_LABEL : FOR_TRIAGE,
		       j->writer.container.size, e) &&
	       (j->keeping == KEEP_LABEL || seal_triage(j, e)) &&
	       bundle_finish(&j->writer, label, signer, e);
}

static bool seal_what_fits(struct job *j, const struct signer *signer, struct err *e)
{
	while (!seal_parts(j, signer, e)) {
		if (j->keeping == KEEP_LABEL)
			return false;
		job_degrade_by(j, j->keeping + 1, e);
		j->core_is_written = false;
		json_object_clear(j->writer.parts);
		json_object_del(j->capture, "core_missing");
		modules_unstore(&j->image.modules, PART_MEMORY);
		modules_unstore(&j->image.modules, PART_BINARIES);
		if (!restart(j, FOR_BULK, 0, e))
			return false;
	}
	return true;
}

static bool publish(struct job *j, struct err *e)
{
	SCOPED(buf) program = { 0 };
	if (j->store.dir <= 0)
		return output_publish(&j->output, e);
	json_get_bytes(j->evidence.json, "process/comm", &program);
	const struct path name = store_name(j->wall_ns, buf_span(&program), j->id);
	j->output.path = path_format("%s/%s", j->store.path.text, name.text);
	return (store_adopt_file(&j->store, j->output.draft.fd, j->wall_ns, e) &&
		draft_publish(&j->output.draft, name.text, DRAFT_NEW, e)) ||
	       err_about(e, "%s", j->output.path.text);
}

/* The new bundle is still locked, so it cannot be what goes. */
static void tidy_store(struct job *j)
{
	SCOPED_FD int lock = 0;
	SCOPED(inventory) bundles = { 0 };
	claim_release(&j->claim);
	if (!j->request->config_is_fallback)
		state_save_config(&j->store, j->request->config);
	if (!interrupt_pending() && store_lock(&j->store, &lock, ERR_IGNORED) &&
	    store_list(&j->store, &bundles, ERR_IGNORED))
		ignore_result(retention_expire(&j->quota.retention, &bundles, ERR_IGNORED));
}

static void count_crash(struct job *j)
{
	json_auto_t *label = job_label(j);
	if (j->store.dir <= 0 || !*j->fingerprint.site)
		return;
	if (j->judges_repeats && !j->was_judged)
		repeats_judge(&j->store, j->fingerprint.site, j->wall_ns);
	extern const struct shape label_shape;
	SCOPED(arena) arena = { 0 };
	struct label typed = { 0 };
	shape_read(&label_shape, label, &arena, &typed);
	repeats_count(&j->store, &typed);
}

/* Evidence that nobody can vouch for is better than none. */
static bool get_signer(struct job *j, struct signer *signer, struct err *e)
{
	if (host_signer(j->request->home, signer, e))
		return true;
	if (j->may_make_identity)
		return false;
	j->request->notify(
		j->request->context,
		path_format("signing with a key made for this bundle alone: %s", e->text).text);
	untyped_evidence_gap(&j->evidence, "signature",
			     "it is by a key that was made for this bundle alone: %s", e->text);
	return signer_generate(signer, e);
}

bool job_finish(struct job *j, struct err *e)
{
	SCOPED(signer) signer = { 0 };
	job_let_go(j);
	live_memory_release(&j->image.memory);
	if (j->keeping != KEEP_CORE) {
		stage_release(&j->image.stage);
		claim_staging(&j->claim, 0, 0);
	}
	survey_host(&j->evidence);
	mappings_describe(&j->image.mappings, &j->evidence);
	describe_stacks(j, SIZE_MAX);
	if (j->profiler)
		describe_profile(j, j->profiler);
	jit_name_frames(&j->image.modules, &j->evidence);
	count_crash(j);
	if (j->keeping <= KEEP_STACKS)
		open_binaries(j);
	if (!get_signer(j, &signer, e) || !seal_what_fits(j, &signer, e) || !publish(j, e))
		return false;
	audit_record("capture", j->id, j->output.path.text, "%s of pid %lu, %s", j->kind,
		     json_count_or(j->evidence.json, "process/pid", 0),
		     json_text_or(j->evidence.json, "process/comm", "?"));
	j->request->report(j->request->context, j->output.path.text, j->evidence.json);
	if (j->store.dir <= 0)
		return true;
	tidy_store(j);
	struct err failure;
	if (!metrics_note_capture(&j->store, j->request->config, j->evidence.json, &failure))
		j->request->notify(j->request->context, failure.text);
	job_announce(j);
	return true;
}
