#include "collector/entry/crash.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <unistd.h>

#include "capture/survey/signal.h"
#include "collector/audit.h"
#include "collector/hold/retained.h"
#include "collector/pipeline/finish.h"
#include "collector/pipeline/identity.h"
#include "collector/pipeline/take_core.h"
#include "collector/pipeline/take_dumping.h"
#include "collector/store/metrics.h"
#include "collector/store/state.h"

#define MAY(name) (UINT64_C(1) << CAP_##name)
/* To start and end helpers under other ids, read our files and kmsg, and write the store. */
#define CAPABILITIES_KEPT                                                                         \
	(MAY(SETUID) | MAY(SETGID) | MAY(KILL) | MAY(DAC_OVERRIDE) | MAY(CHOWN) | MAY(IPC_LOCK) | \
	 MAY(SYSLOG))

struct crash {
	const struct crash_args *args;
	void (*stored)(const char *path);
	struct pipe_hold pipe;
	struct process process; /* not open if it was gone */
	struct stream stream;
	bool has_no_config, found_store_hung;
};

static void crash_release(struct crash *c)
{
	pipe_hold_release(&c->pipe);
	process_release(&c->process);
}

static void log_line(void *context, const char *text)
{
	const struct crash *c = context;

	audit_to_kernel("pid %d: %s", c->args->pid, text);
}

static void log_bundle(void *context, const char *path, const struct evidence *ev)
{
	const struct crash *c = context;

	audit_to_kernel("pid %d (%s) crashed; its evidence is in %s", c->args->pid,
			text_or(ev->process.comm, "?"), path);
	c->stored(path);
}

static bool load_config(struct crash *c, struct request *r, struct config *config, struct err *e)
{
	SCOPED(store) store = { 0 };
	struct err fault;

	if (config_load(config, r->home, &fault))
		return true;
	r->config_is_fallback = true;
	c->has_no_config = !store_open(&store, r->home->store.text, ERR_IGNORED) ||
			   !state_load_config(&store, config, ERR_IGNORED);
	request_notify(r, "%s; %s", fault.text,
		       c->has_no_config ? "no earlier config is known"
					: "using the last good config");
	return !c->has_no_config || config_parse(config, (struct span){ 0 }, CONFIG_NAME, e);
}

static bool pidfd_names(int pidfd, pid_t pid)
{
	SCOPED(buf) info = { 0 };

	return io_read_file(AT_FDCWD, path_format("/proc/self/fdinfo/%d", pidfd).text, 4 * KIB,
			    &info, ERR_IGNORED) &&
	       status_first(buf_span(&info), "Pid:") == (uint64_t)pid;
}

/*
 * A process can be killed in mid-dump, and its PID taken by an impostor. Returns why the process
 * in /proc may not be the one that crashed, or NULL if it is proved to be.
 */
static const char *find_doubt(const struct crash_args *args, const struct process *p,
			      const struct image *i, const struct evidence *ev)
{
	if (!process_is_dumping(p) || !process_is_unchanged(p))
		return "the process was gone, or not dumping core, when we looked";
	if (p->pid != args->pid || (args->pidfd > 0 && !pidfd_names(args->pidfd, p->pid)))
		return "the process in /proc is not the one that the kernel named";
	if (!args->has_ids || p->uids[ID_REAL] != args->uid || p->gids[ID_REAL] != args->gid)
		return "the ids in /proc are not those that the kernel gave";
	/* The auxiliary vector holds addresses that were chosen at random for this process alone.
	 */
	if (i->arch && !span_equal(i->notes.auxv, span_slice(evidence_file(ev, "proc/auxv"), 0,
							     i->notes.auxv.len)))
		return "the core is not of the process in /proc";
	return i->arch || args->pidfd > 0
		       ? NULL
		       : "there is neither a core nor a pidfd to check /proc against";
}

/* The kernel's word overrules /proc and the core. */
static void identify_from_args(const struct crash_args *args, const struct image *i,
			       struct evidence *ev)
{
	struct process_info *process = &ev->process;

	process->pid = number_of((uint32_t)args->pid);
	if (args->has_ids) {
		process->uid = number_of(args->uid);
		process->gid = number_of(args->gid);
	}
	if (i->arch)
		identity_from_notes(ev, &i->notes.process);
	if (!process->comm)
		process->comm = evidence_text(ev, args->thread_name);
	if (args->is_for_root_only)
		process->privileged = flag_of(true);
	if (args->signal > 0)
		ev->signal.fatal = fault_of_signal(args->signal, &ev->arena);
}

/* What /proc said is not to be believed. But if it asked that less be kept, we heed that. */
static bool decide_without_proc(struct pipeline *p, const struct crash_args *args,
				const char *doubt, struct err *e)
{
	const struct verdict earlier = p->verdict;
	struct verdict *v = &p->verdict;

	if (!pipeline_forget_survey(p, e))
		return false;
	evidence_gap(&p->evidence, GAP_PROCESS, "only the core tells of it, since %s", doubt);
	identify_from_args(args, &p->image, &p->evidence);
	if (!pipeline_decide(p, false, e))
		return false;
	if (earlier.core < v->core || earlier.keeps_memory < v->keeps_memory)
		verdict_lower(v, KEEP_STACKS, DEGRADED_CORE_LIMIT,
			      "the process, or its rule, asked that less of its memory be kept",
			      &p->evidence);
	v->core = MIN(v->core, earlier.core);
	v->keeps_memory = v->keeps_memory && earlier.keeps_memory;
	return true;
}

static void note_missing_core(struct pipeline *p, uint64_t received, const struct err *fault)
{
	struct evidence *ev = &p->evidence;
	const char *why = received == 0 ? "the kernel sent nothing"
					: arena_printf(&ev->arena, "only %lu bytes of it came: %s",
						       received, fault->text);

	ev->capture.core_received_bytes = number_of(received);
	ev->capture.core_expected_bytes = number_if(p->core.layout.size > 0, p->core.layout.size);
	verdict_lower(&p->verdict, KEEP_STACKS, DEGRADED_NO_CORE, text_or(why, fault->text), ev);
}

/* Lets the process go before its memory is read, unless that could do harm or cost evidence. */
static void release_early(struct pipeline *p, struct crash *c, struct retained_hold *retained,
			  struct hold *hold)
{
	const enum early_release setting =
		(enum early_release)policy_number(&p->policy, SET_EARLY_RELEASE);
	struct err why;

	if (setting != RELEASE_NEVER && take_dumping_check_fetch(p, hold, &why) &&
	    (setting == RELEASE_ALWAYS || retained_hold_is_harmless(&c->process, hold, &why)) &&
	    retained_hold_begin(retained, &c->pipe, &p->image.mappings, hold, &why))
		return;
	p->evidence.capture.release_withheld = evidence_text(
		&p->evidence, setting == RELEASE_NEVER ? "early-release is never" : why.text);
}

/* Returns false if the rest of the pipe is needed. */
static bool fetch(struct pipeline *p, struct crash *c, struct retained_hold *retained,
		  struct hold *hold)
{
	if (!take_dumping_stacks(p, &c->process, hold))
		return false;
	release_early(p, c, retained, hold);
	return take_dumping_core(p, &c->process, hold);
}

/* `head_fault` is NULL if the start of the core has been read. */
static void take_memory(struct pipeline *p, struct crash *c, bool is_verified,
			const struct err *head_fault)
{
	/* A core's paths may be a container's, and must not lead to the host's private files. */
	static const struct core_origin as_nobody = { .has_owner = true,
						      .owner = { NOBODY, NOBODY } };
	SCOPED(retained_hold) retained = { 0 };
	SCOPED(hold) hold = { .limit.ns = policy_number(&p->policy, SET_MAX_HOLD) };

	pipe_hold_begin(&c->pipe, &c->process, &hold);
	c->stream.deadline = hold.method.deadline;
	const bool is_fetched =
		!head_fault && is_verified && p->image.arch && fetch(p, c, &retained, &hold);
	p->evidence.capture.method = is_fetched ? METHOD_FETCH : METHOD_PIPE;
	p->evidence.capture.released_early = flag_of(hold.method.outlives_process);
	if (head_fault)
		note_missing_core(p, c->stream.received, head_fault);
	else if (!is_fetched && p->verdict.keeps_memory && p->verdict.level <= KEEP_STACKS)
		take_stream(p, &c->stream, &hold, &as_nobody);
	pipeline_let_go(p, &hold);
}

static bool capture(struct crash *c, const struct request *request, struct err *e)
{
	SCOPED(cgroup) cgroup = { 0 };
	SCOPED(pipeline) p = { 0 };
	struct err head_fault, failure;

	c->stream.deadline =
		pipe_hold_limit(&c->pipe, config_get(request->config, SET_MAX_HOLD)->amount.value);
	if (!pipeline_begin(&p, KIND_CRASH, request, e))
		return false;
	/* The survey comes before the pipe is read: a small core may be all that holds the process.
	 */
	if (process_open(&c->process, c->args->tid, ERR_IGNORED) && process_is_dumping(&c->process))
		pipeline_survey(&p, &c->process, &cgroup, THREADS_DYING);

	const bool has_head = take_stream_head(&p, &c->stream, &head_fault);

	const char *doubt = find_doubt(c->args, &c->process, &p.image, &p.evidence);
	c->process.privileged = c->process.privileged || c->args->is_for_root_only;
	identify_from_args(c->args, &p.image, &p.evidence);
	if (!pipeline_decide(&p, !doubt, e) ||
	    (doubt && !decide_without_proc(&p, c->args, doubt, e)))
		return false;
	if (c->has_no_config)
		verdict_lower(&p.verdict, KEEP_LABEL, DEGRADED_BAD_CONFIG,
			      "the config is broken, and no earlier one is known", &p.evidence);
	else if (request->config_is_fallback)
		evidence_gap(&p.evidence, GAP_CONFIG,
			     "it is broken, so the last good one was used; run 'inquest doctor'");
	take_memory(&p, c, !doubt, has_head ? NULL : &head_fault);

	if (!privilege_keep(CAPABILITIES_KEPT, &failure))
		request_notify(request, "%s", failure.text);
	const bool is_kept = pipeline_finish(&p, NULL, e);
	c->found_store_hung = destination_found_store_hung(&p.destination);
	return is_kept;
}

bool crash_handle(const struct crash_args *args, void (*stored)(const char *path), struct err *e)
{
	struct home home;
	SCOPED(config) config = { 0 };
	SCOPED(crash) c = { .args = args, .stored = stored, .stream.fd = STDIN_FILENO };
	struct request request = { &home,
				   &config,
				   .is_unattended = true,
				   .notify = log_line,
				   .report = log_bundle,
				   .context = &c };

	pipe_hold_start(&c.pipe);
	if (home_locate(&home, args->home, args->store, e) &&
	    load_config(&c, &request, &config, e) && capture(&c, &request, e)) {
		if (c.found_store_hung && health_await_recovery(&home, &config))
			request_notify(
				&request,
				"the store answers again, and the waiting bundles are in it");
		return true;
	}
	pipe_hold_release(&c.pipe);
	request_notify(&request, "the crash is lost: %s", e->text);
	ignore_result(metrics_note_drop(&home, &config, DROP_FAILED, ERR_IGNORED));
	return false;
}
