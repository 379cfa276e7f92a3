#include "collector/pipeline/finish.h"

#include "analysis/stack/fingerprint.h"
#include "analysis/stack/own_frames.h"
#include "analysis/stack/symbols.h"
#include "base/sys/clock.h"
#include "bundle/evidence/schema.h"
#include "capture/memory/stacks.h"
#include "capture/modules/jit.h"
#include "capture/modules/store.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/pipeline/announce.h"
#include "collector/pipeline/debug_files.h"
#include "collector/pipeline/identity.h"
#include "collector/pipeline/threads.h"
#include "collector/pipeline/upkeep.h"
#include "collector/store/repeats.h"

/* With DWARF, the fingerprint does not depend on what the compiler has inlined. */
static void set_fingerprint(struct examination *x, struct frames *with_lines)
{
	struct evidence *ev = x->evidence;

	if (!evidence_has_death(ev))
		return;
	const struct frames frames =
		symbols_of_stack(ev, crash_frames(ev), x->examiner, &x->process, x->time_ns / 3);
	ev->fingerprint = evidence_text(ev, fingerprint_of(ev, &frames).text);
	const struct frame *own = frame_at(&frames, frames_first_of_crash(&frames, ev));
	if (own)
		ev->own_frame = (struct frame){ .function = own->function,
						.file = own->file,
						.line = own->line };
	*with_lines = frames;
}

/* The examiner gets its pages from the whole core, where there is one on the stage or sealed. */
static void examine(struct pipeline *p, const struct profile_source *profile)
{
	const uint64_t time_ns = interrupt_pending() ? UNWIND_TIME_HURRIED : UNWIND_TIME;
	struct core_memory memory = { &p->core.layout };
	SCOPED(examination) x = { 0 };

	if (p->core.is_staged)
		memory.file = plan_file_reader(&p->core.plan);
	else if (p->core.is_sealed)
		memory.file = sealed_core_reader(&p->sealed_core, &p->destination.writer);
	p->image.saved.source =
		memory.file.read ? core_memory_reader(&memory) : (struct reader){ 0 };

	pipeline_examine(p, &x, p->allowance.threads, time_ns);
	threads_keep_first(&p->evidence, &p->image, p->allowance.threads);
	set_fingerprint(&x, &p->crash_stack);
	if (profile)
		profile_examine(&x, profile);
	p->image.saved.source = (struct reader){ 0 };
	saved_pages_release(&p->image.followed);
	sealed_core_release(&p->sealed_core);
	jit_name_frames(&p->image.modules, &p->evidence);
	/* The code that these runtimes compile is explained by their readers. */
	if (p->evidence.runtime.language != LANGUAGE_JAVA &&
	    p->evidence.runtime.language != LANGUAGE_JAVASCRIPT)
		modules_note_other_code(&p->image.modules, &p->evidence);
}

/* A crash that was not judged under the hold still counts as one of its loop that was kept whole.
 */
static void note_crash_site(struct pipeline *p)
{
	const struct fingerprint site = crash_site_of(&p->evidence);

	if (p->request->is_unattended && !p->is_judged && *site.text)
		repeats_judge(&p->destination.store, site.text, p->wall_ns);
}

static void open_binaries(struct image *i, struct examiner *x, struct evidence *ev)
{
	VEC_EACH(m, &i->modules)
		if (!m->in_memory && module_open(&i->modules, m, &i->saved, ev) &&
		    !interrupt_pending())
			debug_files_find(x, &i->modules, m, ev);
}

/* A crash cannot be captured again, so evidence that nobody can vouch for is better than none. */
static bool get_signer(const struct request *r, struct signer *signer, struct evidence *ev,
		       struct err *e)
{
	if (host_signer(r->home, signer, e))
		return true;
	if (!r->is_unattended && ev->kind != KIND_CRASH)
		return false;
	request_notify(r, "signing with a key made for this bundle alone: %s", e->text);
	evidence_gap(ev, GAP_SIGNATURE, "it is by a key that was made for this bundle alone: %s",
		     e->text);
	return signer_generate(signer, e);
}

static bool seal_staged_core(struct pipeline *p, struct err *e)
{
	struct core_content content = { .may_give_up = true };
	const bool is_sealed = core_content_of_plan(&content, &p->core.plan, e) &&
			       pipeline_seal_memory(p, &content, e);

	core_free_stage(&p->core, &p->allowance);
	plan_release(&p->core.plan);
	buf_release(&p->core.head);
	return is_sealed;
}

/* The memory part with a core of the saved pages alone, or with no core if there are no stacks. */
static bool seal_saved_pages(struct pipeline *p, struct err *e)
{
	struct image *i = &p->image;
	SCOPED(core_layout) layout = { .arch = i->arch };
	SCOPED(buf) head = { 0 };
	SCOPED(plan) plan = { .layout = &layout };
	struct core_content content = { 0 };

	if (!i->has_stacks || p->verdict.core == CORE_NONE)
		return pipeline_seal_memory(p, NULL, e);
	if (TAKE(i->has_first_stacks_only))
		evidence_gap(&p->evidence, GAP_CORE, "it has the stacks of only the first threads");
	if (!stacks_make_core(&i->saved, &i->mappings, buf_span(&i->notes.bytes), &layout, &head,
			      e))
		return false;
	plan.head = buf_span(&head);
	return plan_make_of_saved(&plan, &i->saved, e) &&
	       core_content_of_plan(&content, &plan, e) && pipeline_seal_memory(p, &content, e);
}

static enum core_state state_of_core(const struct core *core, const struct verdict *verdict)
{
	if (!core->is_sealed)
		return CORE_IS_ABSENT;
	if (verdict->level != KEEP_CORE)
		return CORE_IS_STACKS;
	return core->is_truncated ? CORE_IS_TRUNCATED : CORE_IS_COMPLETE;
}

static void describe_outcome(struct pipeline *p)
{
	struct evidence *ev = &p->evidence;

	if (!bundle_writer_has_part(&p->destination.writer, PART_MEMORY))
		ev->attachments = (__typeof__(ev->attachments)){ 0 };
	ev->capture.core = state_of_core(&p->core, &p->verdict);
	ev->capture.degraded = p->verdict.cause;
	ev->capture.total_ms = milliseconds_of(clock_now() - p->start.monotonic_ns);
	ev->capture.cpu_ms = milliseconds_of(clock_cpu_ns() - p->start.cpu_ns);
	ev->capture.core_missing.is_known = ev->gaps.is_known = true;
	modules_describe(&p->image.modules, ev);
	if (ev->arena.failed)
		evidence_gap(ev, GAP_GAPS, "we ran out of memory, so any value may be missing");
}

/* Writes what the verdict says, going on from a memory part that is there already. */
static bool seal_parts(struct pipeline *p, const struct signer *signer, struct err *e)
{
	struct destination *d = &p->destination;
	const enum keep_level level = p->verdict.level;

	if (p->verdict.keeps_memory && level <= KEEP_STACKS_ALONE && !p->core.is_sealed &&
	    !(p->core.is_staged ? seal_staged_core(p, e) : seal_saved_pages(p, e)))
		return false;
	if (level <= KEEP_STACKS && p->image.modules.len > 0 &&
	    !seal_binaries(d, &p->policy.triage, &p->image.modules, &p->evidence, e))
		return false;
	describe_outcome(p);
	if (d->writer.reader_failure.code != 0)
		evidence_add_gap(
			&p->evidence,
			(struct gap){ .name = "reader", .why = d->writer.reader_failure.text });
	struct label label = pipeline_label(p);
	if (destination_is_store(d) && !store_is_spool(&d->store))
		repeats_number(&d->store, &label, &p->evidence.arena);
	/* A label that lacked an escrow key would let a shared copy drop that reader. */
	if (label.escrow.len != policy_get(&p->policy, SET_ESCROW)->keys.len)
		return err_memory(e);
	return destination_rewind(d, d->writer.container.size,
				  level == KEEP_LABEL ? FOR_LABEL : FOR_TRIAGE, e) &&
	       (level == KEEP_LABEL || seal_triage(d, &p->policy.triage, &p->evidence, e)) &&
	       bundle_finish(&d->writer, label, signer, e);
}

/* Empties the file, for another try at the verdict's level. */
static bool start_again(struct pipeline *p, struct err *e)
{
	p->core.is_sealed = false;
	p->evidence.capture.core_missing.len = 0;
	bundle_forget_parts(&p->destination.writer);
	modules_unstore(&p->image.modules, PART_MEMORY);
	modules_unstore(&p->image.modules, PART_BINARIES);
	/* The file may be on a disk that has just become read-only, which the next try reports. */
	ignore_result(destination_rewind(&p->destination, 0, FOR_BULK, ERR_IGNORED));
	return pipeline_open_destination(p, NULL, e);
}

/* After each failure, tries again with less in the bundle, or with the stacks in the spool. */
static bool publish_what_fits(struct pipeline *p, const struct signer *signer, struct err *e)
{
	struct destination *d = &p->destination;

	for (;;) {
		const enum keep_level level = p->verdict.level;
		const bool is_sealed = seal_parts(p, signer, e);
		if (is_sealed && destination_publish(d, &p->evidence, p->wall_ns, e))
			return true;
		const bool is_last_try = is_sealed || level == KEEP_LABEL;
		const bool has_fallen_back = (is_sealed || level > KEEP_CORE) &&
					     destination_fall_back(d, e, is_last_try, p->wall_ns);
		if (!has_fallen_back && is_last_try)
			return false;
		/* A whole core cannot be sealed twice: the stage is gone, and so is the process. */
		if (!has_fallen_back || level == KEEP_CORE)
			verdict_lower_for(&p->verdict, level + 1, e, &p->evidence);
		if (!start_again(p, e))
			return false;
	}
}

static void report(struct pipeline *p)
{
	const struct request *r = p->request;
	struct evidence *ev = &p->evidence;
	const struct value *command = policy_get(&p->policy, SET_ON_CAPTURE);
	struct destination *d = &p->destination;
	const char *path = d->output.path.text;
	const struct label label = pipeline_label(p);
	const bool is_new = destination_is_store(d) && repeats_count(&d->store, &label) == 1;

	if (d->writer.reader_failure.code != 0)
		request_notify(r, "a reader is left out: %s", d->writer.reader_failure.text);
	upkeep_deliver(d);
	audit_record("capture", ev->id, path, "%s of pid %lu, %s",
		     NAME_OR(capture_kind, ev->kind, "?"), ev->process.pid.value,
		     text_or(ev->process.comm, "?"));
	r->report(r->context, path, ev);
	if (!destination_is_store(d))
		return;
	upkeep_run(d, ev, is_new);
	if (p->crash_stack.len > 0 && ev->threads.len > 0 &&
	    crash_frames(ev) == &ev->threads.items[0].frames)
		ev->threads.items[0].frames = p->crash_stack;
	announce((struct announcement){ &label, path, is_new,
					command->is_set ? command->texts.items[0] : NULL,
					policy_number(&p->policy, SET_JOURNAL) },
		 ev, r);
}

bool pipeline_finish(struct pipeline *p, const struct profile_source *profile, struct err *e)
{
	SCOPED(signer) signer = { 0 };

	if (p->verdict.level != KEEP_CORE)
		core_free_stage(&p->core, &p->allowance);
	pipeline_claim_memory(p, UNLIMITED);
	if (policy_number(&p->policy, SET_HIDE_ARGUMENTS))
		identity_hide_arguments(&p->evidence);
	survey_host(&p->evidence);
	mappings_describe(&p->image.mappings, &p->evidence);
	examine(p, profile);
	if (!pipeline_open_destination(p, NULL, e))
		return false;
	note_crash_site(p);
	if (p->verdict.level <= KEEP_STACKS)
		open_binaries(&p->image, &p->examiner, &p->evidence);
	examiner_release(&p->examiner);

	if (!get_signer(p->request, &signer, &p->evidence, e) || !publish_what_fits(p, &signer, e))
		return false;
	report(p);
	return true;
}
