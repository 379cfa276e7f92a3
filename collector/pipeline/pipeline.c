#include "collector/pipeline/pipeline.h"

#include "base/sys/clock.h"
#include "bundle/keys/identity.h"
#include "capture/events/perf.h"
#include "capture/logs/kernel_log.h"
#include "capture/logs/service_log.h"
#include "capture/waits/waits.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/pipeline/death.h"
#include "collector/pipeline/hooks.h"
#include "collector/pipeline/runtime_pages.h"
#include "collector/pipeline/threads.h"
#include "collector/store/recorder.h"

void pipeline_release(struct pipeline *p)
{
	sealed_core_release(&p->sealed_core);
	destination_release(&p->destination);
	examiner_release(&p->examiner);
	core_release(&p->core);
	image_release(&p->image);
	policy_release(&p->policy);
	logs_release(&p->logs);
	evidence_release(&p->evidence);
	allowance_release(&p->allowance);
}

bool pipeline_forget_survey(struct pipeline *p, struct err *e)
{
	const struct request *r = p->request;
	struct evidence *ev = &p->evidence;

	logs_release(&p->logs);
	evidence_release(ev);
	ev->format = number_of(BUNDLE_FORMAT);
	ev->id = p->start.id;
	ev->kind = p->start.kind;
	ev->capture =
		(struct capture_info){ .reason = evidence_text(ev, r->reason),
				       .incident = evidence_text(ev, r->incident),
				       .trigger = r->trigger ? *r->trigger : (struct trigger){ 0 },
				       .uid = number_of(getuid()),
				       .login_uid = number_of(audit_login_uid()) };
	p->wall_ns = survey_time(ev);
	return arena_check(&ev->arena, e);
}

bool pipeline_start_over(struct pipeline *p, struct err *e)
{
	core_release(&p->core);
	image_release(&p->image);
	p->lacks_runtime = p->has_service_log = false;
	return pipeline_forget_survey(p, e);
}

bool pipeline_begin(struct pipeline *p, enum capture_kind kind, const struct request *request,
		    struct err *e)
{
	uint8_t random[BUNDLE_ID_LEN / 2];

	p->request = request;
	p->start = (struct capture_start){ kind, .monotonic_ns = clock_now(),
					   .cpu_ns = clock_cpu_ns() };
	randombytes_buf(random, sizeof random);
	sodium_bin2hex(p->start.id, sizeof p->start.id, random, sizeof random);
	p->policy = (struct policy){ .config = request->config, .flags = request->flags };
	allowance_begin(&p->allowance, p->start.id);
	/* A process may have thousands of libraries and threads, and we hold descriptors for each.
	 */
	io_raise_file_limit(4 * (uint64_t)MODULE_FILES_MAX + 3 * (uint64_t)PERF_EVENTS_MAX);
	destination_begin(&p->destination, request, kind);
	/* A crashed process is held already, and must not wait for a disk. */
	return pipeline_forget_survey(p, e) &&
	       (kind == KIND_CRASH || destination_open(&p->destination, NULL, p->wall_ns, e));
}

bool pipeline_open_destination(struct pipeline *p, const struct hold *hold, struct err *e)
{
	if (!destination_open(&p->destination, hold, p->wall_ns, e))
		return false;
	p->destination.writer.container.sink.workers_max = p->allowance.workers;
	destination_claim(&p->destination, evidence_label(&p->evidence));
	return true;
}

bool pipeline_check(const struct request *request, struct err *e)
{
	SCOPED(pipeline) trial = { 0 };

	return pipeline_begin(&trial, KIND_UNKNOWN, request, e);
}

void pipeline_claim_memory(struct pipeline *p, uint64_t deadline)
{
	p->allowance.size.threads = MAX(p->allowance.size.threads, p->image.notes.threads.len);
	allowance_claim(&p->allowance, deadline);
	p->image.saved.ceiling = p->allowance.saved_bytes;
	p->destination.writer.container.sink.workers_max = p->allowance.workers;
}

void pipeline_survey(struct pipeline *p, const struct process *process, struct cgroup *cgroup,
		     enum thread_detail detail)
{
	struct evidence *ev = &p->evidence;
	struct err e;

	p->allowance.size = process_size_of(process);
	pipeline_claim_memory(
		p, deadline_in(allowance_patience(policy_number(&p->policy, SET_MAX_HOLD))));
	if (!cgroup_open(cgroup, process->dir, &e))
		evidence_gap(ev, GAP_CGROUP, "%s", e.text);
	p->wall_ns = survey_time(ev);
	survey_counters(ev, process, cgroup);
	survey_threads(ev, process, detail, p->allowance.threads);
	survey_identity(ev, process);
	survey_fds(ev, process);
	if (detail == THREADS_LIVE)
		survey_waits(ev, process);
	logs_pin(&p->logs, process);
	recorder_attach(ev);
}

/* With no reader named, the home's own identity is the reader. */
static bool add_own_identity(struct policy *policy, const struct request *r, struct err *e)
{
	SCOPED(recipients) own = { 0 };
	bool was_made = false;

	if (r->is_unattended)
		return !host_identity_public(r->home, &own, ERR_IGNORED) ||
		       policy_add_full(policy, &own, e);
	if (!host_identity_ensure(r->home, &own, &was_made, e))
		return false;
	if (was_made)
		request_notify(r,
			       "no reader is named, so we made the identity %s and encrypt to it; "
			       "without that file no bundle opens",
			       home_file(r->home, IDENTITY_NAME).text);
	return policy_add_full(policy, &own, e);
}

bool pipeline_decide(struct pipeline *p, bool is_verified, struct err *e)
{
	struct evidence *ev = &p->evidence;
	struct policy *policy = &p->policy;

	ev->process.verified = flag_of(is_verified);
	if (!policy_choose(policy, &ev->process, e) ||
	    (policy->triage.len == 0 && !add_own_identity(policy, p->request, e)))
		return false;
	/* An imported core never has a rule's readers, and whoever imports it can read it. */
	if (ev->kind != KIND_IMPORT && !policy_heed_doubts(policy, &ev->process, e))
		return false;
	ev->capture.rule = policy->rule ? policy->rule->name : NULL;
	ev->capture.rule_withheld = policy->rule ? policy->rule_withheld : NULL;
	p->verdict = verdict_of(policy, ev);
	if (!allowance_has_turn(&p->allowance))
		pipeline_claim_memory(p, 0);
	destination_claim(&p->destination, evidence_label(ev));
	return true;
}

struct label pipeline_label(struct pipeline *p)
{
	struct label label = evidence_label(&p->evidence);

	VEC_EACH(key, &policy_get(&p->policy, SET_ESCROW)->keys)
		LIST_PUSH(&p->evidence.arena, &label.escrow, key->text);
	return label;
}

void pipeline_attach_service_log(struct pipeline *p, uint64_t deadline)
{
	if (p->verdict.keeps_memory && !p->has_service_log && !interrupt_pending())
		service_log_attach(&p->logs, deadline, &p->evidence);
	p->has_service_log = true;
}

void pipeline_attach_logs(struct pipeline *p, const struct hold *hold)
{
	struct evidence *ev = &p->evidence;

	if (!logs_are_pinned(&p->logs))
		return;
	const uint64_t deadline = hold_is_active(hold) ? hold->method.deadline : UNLIMITED;
	modules_describe(&p->image.modules, ev);
	pipeline_attach_service_log(p, deadline);
	logs_attach(&p->logs, ev);
	kernel_log_attach(ev);
	const struct label label = evidence_label(ev);
	hooks_attach(&policy_get(&p->policy, SET_ATTACH)->texts, &label, deadline, ev);
}

/* Where no memory is kept, a stream is sealed only to get at its stacks, and is then dropped. */
static bool add_unkept_key(struct recipients *readers, struct err *e)
{
	SCOPED(identities) key = { 0 };

	return identities_generate(&key, e) && recipients_add(readers, &key.items[0].public, e);
}

bool pipeline_seal_memory(struct pipeline *p, const struct core_content *core, struct err *e)
{
	SCOPED(recipients) nobody = { 0 };

	pipeline_attach_logs(p, core ? core->hold : NULL);
	const bool is_sealed =
		(p->verdict.keeps_memory || add_unkept_key(&nobody, e)) &&
		pipeline_open_destination(p, core ? core->hold : NULL, e) &&
		seal_memory(&p->destination, p->verdict.keeps_memory ? &p->policy.full : &nobody,
			    core, &p->image, &p->evidence, e);
	p->core.is_sealed = is_sealed && core;
	return is_sealed;
}

void pipeline_read_abort_message(struct pipeline *p)
{
	/* The message is the process's memory, so it is kept only where memory is. */
	if (p->verdict.keeps_memory)
		death_read_abort_message(&p->evidence, &p->image, &p->examiner);
}

void pipeline_note_death(struct pipeline *p)
{
	pipeline_read_abort_message(p);
	death_name_sender(&p->evidence, &p->image.notes.signal);
}

/* The start of a core, which is all that we have read of it, has its map. */
static void map_from_head(struct pipeline *p)
{
	struct image *i = &p->image;
	struct err e;

	if (p->core.layout.arch && mappings_of_core(&i->mappings, &p->core.layout, &i->notes,
						    saved_pages_reader(&i->saved), &e))
		image_find_modules(i, i->notes.auxv, i->arch->word, &p->evidence);
}

void pipeline_examine(struct pipeline *p, struct examination *x, size_t count, uint64_t time_ns)
{
	struct evidence *ev = &p->evidence;
	struct image *i = &p->image;

	*x = (struct examination){ &p->examiner, i, ev, time_ns };
	/* Without a map, every pc would seem to be outside the code. */
	if (i->arch && i->mappings.len == 0)
		map_from_head(p);
	examination_begin(x, i->arch ? i->arch : arch_native());
	if (i->arch) {
		const struct handled_fault handled = threads_examine(x, count);
		if (i->notes.signal.number != 0)
			death_describe(ev, i, &handled);
	}
	modules_describe(&i->modules, ev);
}

void pipeline_copy_runtime_pages(struct pipeline *p, const struct hold *hold)
{
	struct image *i = &p->image;
	const uint64_t left_ns =
		hold ? subtract_capped(hold->method.deadline, clock_now()) : UNLIMITED;
	SCOPED(examination) x = { &p->examiner, i, &p->evidence,
				  MIN(left_ns / 2, hold ? UNWIND_TIME_HURRIED : UNWIND_TIME) };

	if (!i->has_stacks || p->lacks_runtime || hold_has_lapsed(hold) || interrupt_pending())
		return;
	examination_begin(&x, i->arch);
	runtime_pages_copy(&x);
	if (hold_has_lapsed(hold))
		saved_pages_release(&i->followed);
}

void pipeline_give_up_core(struct pipeline *p, const struct hold *hold, const struct err *failure)
{
	image_save_other_stacks(&p->image);
	verdict_give_up_core(&p->verdict, hold->limit, failure, &p->evidence);
}

void pipeline_let_go(struct pipeline *p, struct hold *hold)
{
	if (hold_is_active(hold) && p->verdict.level != KEEP_CORE && p->image.saved.source.read)
		pipeline_copy_runtime_pages(p, hold);
	p->image.saved.source = (struct reader){ 0 };
	hold_let_go(hold);
	p->evidence.capture.held_ms = milliseconds_of(hold->held_ns);
	if (hold->warning.code != 0)
		evidence_gap(&p->evidence, hold->method.warning_subject, "%s", hold->warning.text);
}
