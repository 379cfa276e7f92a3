#include "collector/pipeline/job.h"

#include <sys/resource.h>

#include "base/sys/clock.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/pipeline/seal.h"
#include "collector/store/recorder.h"

static void image_release(struct image *i)
{
	stage_release(&i->stage);
	plan_release(&i->plan);
	buf_release(&i->head);
	core_layout_release(&i->layout);
	stacks_release(&i->stacks);
	modules_release(&i->modules);
	saved_pages_release(&i->saved);
	live_memory_release(&i->memory);
	mappings_release(&i->mappings);
	core_notes_release(&i->notes);
	*i = (struct image){ 0 };
}

void job_release(struct job *j)
{
	job_let_go(j);
	bundle_writer_release(&j->writer);
	output_release(&j->output);
	claim_release(&j->claim);
	store_release(&j->store);
	image_release(&j->image);
	policy_release(&j->policy);
	logs_release(&j->logs);
	cgroup_release(&j->cgroup);
	process_release(&j->process);
	untyped_evidence_release(&j->evidence);
}

/* A process may have thousands of libraries and threads, and we hold descriptors for each. */
static void raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	const rlim_t wanted = 4 * (rlim_t)MODULES_MAX + 3 * (rlim_t)PERF_EVENTS_MAX;
	if (limit.rlim_cur < wanted &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ wanted, MAX(wanted, limit.rlim_max) }) != 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool open_destination(struct job *j, struct err *e)
{
	const struct request *r = j->request;
	j->quota = (struct quota){ .retention = { &j->store, r->config, r->home },
				   .claim = &j->claim };
	if (r->output)
		return output_open(&j->output, r->output, e);
	return store_create(&j->store, r->home->store.text, r->config, e) &&
	       (draft_open(&j->output.draft, j->store.dir, 0600, e) ||
		err_about(e, "the store %s", j->store.path.text));
}

bool job_forget_process(struct job *j, struct err *e)
{
	logs_release(&j->logs);
	j->has_logs = false;
	cgroup_release(&j->cgroup);
	untyped_evidence_release(&j->evidence);
	if (!evidence_begin(&j->evidence, e))
		return false;
	json_t *json = j->evidence.json;
	json_put_count(json, "format", BUNDLE_FORMAT);
	json_put_text(json, "id", j->id);
	json_put_text(json, "kind", j->kind);
	j->wall_ns = survey_time(&j->evidence);
	j->capture = json_child(json, "capture");
	json_put_text(j->capture, "reason", j->request->reason);
	json_put_text(j->capture, "incident", j->request->incident);
	json_put(j->capture, "trigger", json_incref(j->request->trigger));
	json_put_count(j->capture, "uid", getuid());
	json_put_count(j->capture, "login_uid", audit_login_uid());
	return json_text(json, "time/wall") || err_memory(e);
}

bool job_forget(struct job *j, struct err *e)
{
	image_release(&j->image);
	return job_forget_process(j, e);
}

bool job_begin(struct job *j, const char *kind, const struct request *request, struct err *e)
{
	uint8_t random[BUNDLE_ID_LEN / 2];
	randombytes_buf(random, sizeof random);
	sodium_bin2hex(j->id, sizeof j->id, random, sizeof random);
	j->request = request;
	j->kind = kind;
	j->started_ns = clock_now();
	j->started_cpu_ns = clock_cpu_ns();
	j->may_make_identity = true;
	j->policy = (struct policy){ .config = request->config, .flags = request->flags };
	raise_file_limit();
	return open_destination(j, e) && job_forget(j, e) &&
	       bundle_writer_begin(&j->writer, seal_sink(j), j->wall_ns, e);
}

void job_survey(struct job *j, enum thread_detail detail)
{
	struct untyped_evidence *ev = &j->evidence;
	struct err e;
	if (!cgroup_open(&j->cgroup, j->process.dir, &e))
		untyped_evidence_gap(ev, "cgroup", "%s", e.text);
	j->wall_ns = survey_time(ev);
	survey_counters(ev, &j->process, &j->cgroup);
	survey_threads(ev, &j->process, detail);
	survey_identity(ev, &j->process);
	survey_fds(ev, &j->process);
	logs_pin(&j->logs, &j->process);
	recorder_attach(j->request->home, ev->json);
}

static bool use_own_identity(struct job *j, struct err *e)
{
	const struct request *r = j->request;
	const struct path path = home_file(r->home, IDENTITY_NAME);
	SCOPED(recipients) own = { 0 };
	bool was_made = false;
	if (!j->may_make_identity)
		return !host_identity_public(r->home, &own, ERR_IGNORED) ||
		       policy_add_full(&j->policy, &own, e);
	if (!host_identity_ensure(r->home, &own, &was_made, e))
		return false;
	if (was_made)
		r->notify(r->context,
			  path_format("no reader is named, so we made the identity %s and encrypt "
				      "to it; without that file no bundle opens",
				      path.text)
				  .text);
	return policy_add_full(&j->policy, &own, e);
}

static void claim_place(struct job *j)
{
	json_auto_t *about = job_label(j);
	SCOPED(buf) program = { 0 };
	if (j->store.dir <= 0 || j->claim.folder > 0)
		return;
	json_get_bytes(about, "program", &program);
	store_program_name(buf_span(&program), j->quota.program);
	json_object_del(about, "exe"); /* a record has little room */
	json_object_del(about, "unit");
	json_object_del(about, "escrow");
	json_object_del(about, "incident");
	extern const struct shape label_shape;
	SCOPED(arena) arena = { 0 };
	struct label label = { 0 };
	shape_read(&label_shape, about, &arena, &label);
	label.id = j->id;
	ignore_result(claim_open(&j->claim, &j->store, &label, ERR_IGNORED));
}

bool job_decide(struct job *j, bool is_verified, struct err *e)
{
	json_t *process = json_child(j->evidence.json, "process");
	struct policy *p = &j->policy;
	json_put_bool(process, "verified", is_verified);
	if (!policy_choose(p, process, e) || (p->triage.len == 0 && !use_own_identity(j, e)))
		return false;
	json_put_text(j->capture, "rule", p->rule ? p->rule->name : NULL);
	json_put_text(j->capture, "rule_withheld", p->rule ? p->rule_withheld : NULL);
	j->core = (enum core_level)policy_number(p, SET_CORE);
	j->keeping = j->core == CORE_FULL ? KEEP_CORE : KEEP_STACKS;
	j->keeps_memory = true;
	j->degraded = NULL;
	if (p->triage.len == 0) {
		job_degrade(j, KEEP_LABEL, "no-readers",
			    "no reader is named; run 'inquest install'");
	} else if (p->full.len == 0) {
		job_degrade(j, KEEP_STACKS, "no-full-reader",
			    "no memory is kept, since only triage readers are named");
		j->keeps_memory = false;
	} else if (json_count_or(process, "limits/core_bytes/hard", 1) == 0 &&
		   !policy_number(p, SET_IGNORE_CORE_LIMIT)) {
		job_degrade(j, KEEP_STACKS, "core-limit",
			    "the process's hard RLIMIT_CORE is 0, which asks that none of its "
			    "memory be kept; set ignore-core-limit = yes to overrule it");
		j->keeps_memory = false;
	}
	claim_place(j);
	return true;
}

void job_hold(struct job *j, struct hold hold)
{
	j->hold = hold;
	j->is_held = true;
}

bool job_is_held(const struct job *j)
{
	return j->is_held && j->hold.is_intact(j->hold.context);
}

void job_let_go(struct job *j)
{
	j->image.saved.source = (struct reader){ 0 };
	if (TAKE(j->is_held))
		json_put_ms(j->capture, "held_ms", j->hold.release(j->hold.context));
}

void job_degrade(struct job *j, enum keeping keeping, const char *cause, const char *why)
{
	j->keeping = MAX(j->keeping, keeping);
	j->degraded = cause;
	untyped_evidence_gap(&j->evidence, "core", "%s", why);
}

void job_degrade_by(struct job *j, enum keeping keeping, const struct err *e)
{
	static const char *const left[] = { [KEEP_STACKS] = "only the stacks are kept",
					    [KEEP_STACKS_ALONE] = "the binaries are left out",
					    [KEEP_TRIAGE] = "no memory is kept",
					    [KEEP_LABEL] = "only the label is kept" };
	const char *limit =
		setting_of(j->hold.limit == SET_MAX_PAUSE ? SET_MAX_PAUSE : SET_MAX_HOLD)->name;
	const char *cause = "error";
	struct path advice = { "" };
	if (e->code == ERR_DEADLINE) {
		cause = limit;
		advice = path_format(
			"; %s is %s%s", limit,
			duration_phrase(policy_number(&j->policy, j->hold.limit == SET_MAX_PAUSE
									  ? SET_MAX_PAUSE
									  : SET_MAX_HOLD))
				.text,
			j->hold.limit == SET_MAX_PAUSE
				? "; for more, use --fork or a longer --max-pause"
				: "");
	} else if (e->code == ERR_OVER_LIMIT) {
		cause = "max-core";
		advice = path_format("; max-core sets that limit");
	} else if (e->code == ENOSPC || e->code == EDQUOT || e->code == EFBIG) {
		cause = "store-full";
	} else if (e->code == ERR_INTERRUPTED) {
		cause = "interrupted";
		advice = path_format(", so the capture was cut short");
	}
	const bool has_nothing = keeping == KEEP_STACKS && j->image.has_missed_stacks;
	job_degrade(j, keeping, cause,
		    path_format("%s: %s%s", has_nothing ? "there is no core" : left[keeping],
				e->text, advice.text)
			    .text);
}

json_t *job_label(const struct job *j)
{
	static const char *const copied[][2] = {
		{ "id", "id" },
		{ "kind", "kind" },
		{ "time", "time/wall" },
		{ "hostname", "host/hostname" },
		{ "program", "process/comm" },
		{ "exe", "process/exe" },
		{ "pid", "process/pid" },
		{ "uid", "process/uid" },
		{ "unit", "process/unit" },
		{ "container", "process/container/id" },
		{ "signal", "signal/name" },
		{ "fingerprint", "fingerprint" },
		{ "incident", "capture/incident" },
		{ "core", "capture/core" },
		{ "degraded", "capture/degraded" },
		{ "trigger", "capture/trigger/condition" },
	};
	json_t *label = json_object();
	ARRAY_EACH(key, copied)
		json_put_from_as(label, (*key)[0], j->evidence.json, (*key)[1]);
	/* So that whoever shares the bundle knows which readers must stay. */
	if (policy_get(&j->policy, SET_ESCROW)->keys.len > 0)
		json_put(label, "escrow", label_readers(&policy_get(&j->policy, SET_ESCROW)->keys));
	return label;
}
