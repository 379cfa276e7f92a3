#include "collector/entry/crash.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <unistd.h>

#include "capture/survey/signal.h"
#include "collector/audit.h"
#include "collector/entry/dump.h"
#include "collector/pipeline/describe.h"
#include "collector/pipeline/stream.h"
#include "collector/pipeline/take.h"
#include "collector/store/metrics.h"
#include "collector/store/repeats.h"
#include "collector/store/state.h"

#define MAY(name) (UINT64_C(1) << CAP_##name)
/* To start and end helpers under other ids, read our files and kmsg, and write the store. */
#define CAPABILITIES_KEPT                                                                         \
	(MAY(SETUID) | MAY(SETGID) | MAY(KILL) | MAY(DAC_OVERRIDE) | MAY(CHOWN) | MAY(IPC_LOCK) | \
	 MAY(SYSLOG))

struct crash {
	const struct crash_args *args;
	void (*stored)(const char *path);
	struct dump_pipe pipe;
	struct stream stream;
	struct job *job;
	bool has_no_config;
};

static void log_line(void *context, const char *text)
{
	const struct crash *c = context;

	audit_to_kernel("pid %d: %s", c->args->pid, text);
}

static void log_bundle(void *context, const char *path, const json_t *evidence)
{
	const struct crash *c = context;

	audit_to_kernel("pid %d (%s) crashed; its evidence is in %s", c->args->pid,
			json_text_or(evidence, "process/comm", "?"), path);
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
	log_line(c, path_format("%s; %s", fault.text,
				c->has_no_config ? "no earlier config is known"
						 : "using the last good config")
			    .text);
	return !c->has_no_config || config_parse(config, (struct span){ 0 }, CONFIG_NAME, e);
}

static bool is_dumping(const struct process *p)
{
	SCOPED(buf) status = { 0 };

	return p->dir > 0 && io_read_file(p->dir, "status", STATUS_MAX, &status, ERR_IGNORED) &&
	       status_first(buf_span(&status), "CoreDumping:") == 1;
}

static bool is_held(void *context)
{
	struct crash *c = context;

	return dump_pipe_is_open(&c->pipe) && is_dumping(&c->job->process);
}

static uint64_t let_go(void *context)
{
	struct crash *c = context;

	return dump_pipe_close(&c->pipe);
}

static bool pidfd_names(int pidfd, pid_t pid)
{
	SCOPED(buf) info = { 0 };

	return io_read_file(AT_FDCWD, path_format("/proc/self/fdinfo/%d", pidfd).text, 4 * KIB,
			    &info, ERR_IGNORED) &&
	       status_first(buf_span(&info), "Pid:") == (uint64_t)pid;
}

/* A process can be killed in mid-dump, and its PID reused by an impostor. Returns NULL if it was
 * not. */
static const char *find_doubt(const struct crash *c)
{
	const struct crash_args *n = c->args;
	const struct job *j = c->job;
	const struct process *p = &j->process;

	if (!is_dumping(p) || !process_is_unchanged(p))
		return "the process was gone, or not dumping core, when we looked";
	if (p->pid != n->pid || (n->pidfd > 0 && !pidfd_names(n->pidfd, p->pid)))
		return "the process in /proc is not the one that the kernel named";
	if (!n->has_ids || p->uids[ID_REAL] != n->uid || p->gids[ID_REAL] != n->gid)
		return "the ids in /proc are not those that the kernel gave";
	/* The vector holds addresses that were chosen at random for this process alone. */
	const struct span auxv = j->image.notes.auxv;
	if (j->image.arch &&
	    !span_equal(auxv, span_slice(untyped_evidence_file(&j->evidence, "proc/auxv"), 0, auxv.len)))
		return "the core is not of the process in /proc";
	return j->image.arch || n->pidfd > 0
		       ? NULL
		       : "there is neither a core nor a pidfd to check /proc against";
}

static void identify_from_args(const struct crash *c)
{
	const struct crash_args *n = c->args;
	struct job *j = c->job;
	json_t *process = json_child(j->evidence.json, "process");

	json_put_count(process, "pid", (uint32_t)n->pid);
	if (n->has_ids) {
		json_put_count(process, "uid", n->uid);
		json_put_count(process, "gid", n->gid);
	}
	if (j->image.arch)
		job_identify_from_notes(j);
	if (!json_at(process, "comm"))
		json_put_text(process, "comm", n->thread_name);
	if (n->is_for_root_only) {
		j->process.privileged = true;
		json_put_bool(process, "privileged", true);
	}
	if (n->signal > 0)
		signal_describe_number(json_child(j->evidence.json, "signal"), n->signal);
}

/* Judges by the stack only once the cheap signs say that we may have seen this crash before. */
static void spot_repeat(struct job *j)
{
	const struct image *i = &j->image;
	const uint64_t pc = i->notes.threads.items[0].registers.slots[i->arch->pc_slot];
	const struct module *m = modules_at(&i->modules, pc);
	const uint64_t clue[] = { j->process.exe.device, j->process.exe.inode,
				  (uint64_t)i->notes.signal.number, m ? pc - m->start : 0 };

	if (j->keeping > KEEP_STACKS || !repeats_suspect(&j->store, SPAN_OF_ARRAY(clue)))
		return;
	describe_stacks(j, 1);
	j->was_judged = true;
	if (repeats_judge(&j->store, j->fingerprint.site, j->wall_ns))
		job_degrade(j, KEEP_TRIAGE, "repeat",
			    "this crash keeps happening, so only its first few and one an hour are "
			    "kept whole; 'inquest list --group' finds them");
}

/* Whether /proc would give other bytes than the kernel does. */
static bool needs_the_pipe(const struct image *i)
{
	VEC_EACH(m, &i->mappings)
		if (mapping_dump_size(m, i->mappings.filter) > 0 &&
		    (m->flags & MAPPING_KEYED || live_memory_scan_is_partial(&i->memory, m)))
			return true;
	return false;
}

/* Returns whether the rest of the pipe is not needed. */
static bool fetch(struct job *j)
{
	struct image *i = &j->image;
	struct err e;

	if (!job_open_memory(j, &j->process, &e)) {
		live_memory_release(&i->memory);
		return false;
	}
	job_take_stacks(j, live_memory_reader(&i->memory));
	job_take_modules(j);
	describe_signal_details(j);
	if (!i->has_stacks)
		return false;
	spot_repeat(j);
	if (!job_wants_core(j))
		return true;
	if (needs_the_pipe(i))
		return false;
	if (job_take_core(j, NULL, &e))
		return true;
	if (e.code == ESRCH || e.code == ESTALE || e.code == EIO || e.code == E2BIG)
		return false;
	job_degrade_by(j, KEEP_STACKS, &e);
	return true;
}

static void take_memory(struct crash *c, bool is_verified, const struct err *head_fault)
{
	struct job *j = c->job;
	struct err e;

	json_put_text(j->capture, "method", "fetch");
	if (!head_fault && is_verified && j->image.arch && fetch(j))
		return;
	json_put_text(j->capture, "method", "pipe");
	if (head_fault) {
		json_put_count(j->capture, "core_received_bytes", c->stream.received);
		if (j->image.layout.size > 0)
			json_put_count(j->capture, "core_expected_bytes", j->image.layout.size);
		job_degrade(j, KEEP_STACKS, "no-core",
			    c->stream.received == 0
				    ? "the kernel sent nothing"
				    : path_format("only %lu bytes of it came: %s",
						  c->stream.received, head_fault->text)
					      .text);
	} else if (j->keeps_memory && j->keeping <= KEEP_STACKS &&
		   !stream_seal(&c->stream, j, &e)) {
		job_degrade_by(j, KEEP_STACKS, &e);
	}
}

/* What /proc said is not to be believed, but if it asked that less be kept, we heed that. */
static bool forget_process(struct crash *c, const char *doubt, struct err *e)
{
	struct job *j = c->job;
	const enum core_level core = j->core;
	const bool kept_memory = j->keeps_memory;

	if (!job_forget_process(j, e))
		return false;
	untyped_evidence_gap(&j->evidence, "process", "only the core tells of it, since %s", doubt);
	identify_from_args(c);
	if (!job_decide(j, false, e))
		return false;
	if (core < j->core || kept_memory < j->keeps_memory)
		job_degrade(j, KEEP_STACKS, "core-limit",
			    "the process, or its rule, asked that less of its memory be kept");
	j->core = MIN(j->core, core);
	j->keeps_memory = j->keeps_memory && kept_memory;
	return true;
}

static bool capture(struct crash *c, struct err *e)
{
	const struct crash_args *n = c->args;
	struct job *j = c->job;
	struct err head_fault;

	/* Before the pipe is read: a small core may be all that holds the process. */
	if (process_open(&j->process, n->tid, ERR_IGNORED) && is_dumping(&j->process))
		job_survey(j, THREADS_DYING);
	c->stream.deadline = dump_pipe_limit(&c->pipe, policy_number(&j->policy, SET_MAX_HOLD));
	const bool has_head = stream_read_head(&c->stream, j, &head_fault);
	const char *doubt = find_doubt(c);
	identify_from_args(c);
	if (!job_decide(j, !doubt, e) || (doubt && !forget_process(c, doubt, e)))
		return false;
	if (c->has_no_config)
		job_degrade(j, KEEP_LABEL, "bad-config",
			    "the config is broken, and no earlier one is known");
	else if (j->request->config_is_fallback)
		untyped_evidence_gap(&j->evidence, "config",
			     "it is broken, so the last good one was used; run 'inquest doctor'");

	c->stream.deadline = dump_pipe_limit(&c->pipe, policy_number(&j->policy, SET_MAX_HOLD));
	job_hold(j, (struct hold){ is_held, let_go, c, c->stream.deadline, SET_MAX_HOLD });
	take_memory(c, !doubt, has_head ? NULL : &head_fault);
	job_let_go(j);
	struct err failure;
	if (!privilege_keep(CAPABILITIES_KEPT, &failure))
		log_line(c, failure.text);
	return job_finish(j, e);
}

bool crash_handle(const struct crash_args *n, void (*stored)(const char *path), struct err *e)
{
	struct home home;
	SCOPED(config) config = { 0 };
	struct crash c = { .args = n, .stored = stored, .stream.fd = STDIN_FILENO };
	struct request request = { &home, &config, .notify = log_line, .report = log_bundle,
				   .context = &c };
	SCOPED(job) job = { 0 };

	c.job = &job;
	dump_pipe_begin(&c.pipe);
	bool fine = home_locate(&home, n->home, n->store, e) &&
		    load_config(&c, &request, &config, e) && job_begin(&job, "crash", &request, e);
	job.may_make_identity = false;
	job.judges_repeats = true;
	/* A core's paths may be a container's, and must not lead to the host's private files. */
	job.origin = (struct core_origin){ .has_owner = true, .owner = { NOBODY, NOBODY } };
	fine = fine && capture(&c, e);
	job_let_go(&job);
	dump_pipe_release(&c.pipe);
	if (!fine) {
		log_line(&c, path_format("the crash is lost: %s", e->text).text);
		ignore_result(metrics_note_drop(&home, &config, DROP_FAILED, ERR_IGNORED));
	}
	return fine;
}
