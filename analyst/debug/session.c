#include "analyst/debug/session.h"

#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyst/debug/debugger.h"
#include "analyst/debug/scratch.h"
#include "bundle/part/extract.h"
#include "collector/audit.h"

/* A debugger can do without a part that this copy lacks, or that salvaging has found lost. */
static bool is_absent(const struct reading *r, const struct err *e)
{
	return e->code == ENOENT || (e->code == ERR_DAMAGED && reading_is_damaged(r));
}

static bool extract(struct reading *r, const struct debug_request *request, struct scratch *scratch,
		    struct err *e)
{
	struct part *memory = NULL, *binaries = NULL;
	uint64_t bytes = 0;

	if (!reading_core(r, &memory, e) ||
	    (!reading_part(r, PART_BINARIES, &binaries, e) && !is_absent(r, e)))
		return false;
	if (!binaries)
		request->warn("%s", e->text);
	if (!part_survey(memory, &bytes, e) || (binaries && !part_survey(binaries, &bytes, e)) ||
	    !scratch_open(scratch, request->scratch_parent, bytes, r->spare_memory, e))
		return err_about(e, "%s", r->path.text);
	progress_begin(r->progress, "opening", reading_open_bytes(r));
	const bool is_extracted = (!binaries || part_extract(binaries, scratch->dir, e)) &&
				  part_extract(memory, scratch->dir, e);
	progress_end(r->progress);
	if (!is_extracted)
		return err_about(e, "%s", r->path.text);
	/* This folder must be empty, so it fails if the bundle has made one of that name. */
	return mkdirat(scratch->dir, DEBUGGER_START_FOLDER, 0700) == 0 ||
	       err_errno(e, "cannot make a folder for the debugger");
}

static bool make_command(const struct debug_request *request, const char *folder,
			 const struct debugger_files *files, struct strings *argv, struct err *e)
{
	const char *program = request->program;
	struct path here = { "" };

	const bool knows_here = getcwd(here.text, sizeof here.text);
	const struct path path = knows_here && strchr(program, '/') && program[0] != '/'
					 ? path_format("%s/%s", here.text, program)
					 : path_format("%s", program);
	const struct debugger_setup setup = { .program = path.text,
					      .folder = folder,
					      .user_folder = knows_here ? here.text : "",
					      .files = files };
	if (!debugger_command(&setup, argv, e))
		return false;
	for (char *const *word = request->arguments; *word; word++)
		if (!strings_add(argv, span_of(*word), e))
			return false;
	return VEC_PUSH(argv, e, NULL);
}

static bool spawn(char *const *argv, const char *folder, const sigset_t *mask, pid_t *pid,
		  struct err *e)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t defaults;

	sigemptyset(&defaults);
	sigaddset(&defaults, SIGPIPE);
	sigaddset(&defaults, SIGXFSZ);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setsigdefault(&attributes, &defaults);
	posix_spawn_file_actions_init(&actions);
	int failure = posix_spawn_file_actions_addchdir_np(
		&actions, path_format("%s/" DEBUGGER_START_FOLDER, folder).text);
	failure = failure ? failure
			  : posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return failure == 0 ||
	       err_set(e, failure, "cannot run %s: %s; install it, or name another with --debugger",
		       argv[0], strerror(failure));
}

/* The terminal's SIGINT and SIGQUIT are left to the debugger. SIGTERM and SIGHUP are forwarded. */
static bool run_debugger(char *const *argv, const char *folder, int *status, struct err *e)
{
	static const int numbers[] = { SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	sigset_t awaited, before;
	pid_t pid = 0;

	sigemptyset(&awaited);
	ARRAY_EACH(number, numbers)
		sigaddset(&awaited, *number);
	sigprocmask(SIG_BLOCK, &awaited, &before);
	if (!spawn(argv, folder, &before, &pid, e))
		return false;
	while (waitpid(pid, status, WNOHANG) == 0) {
		const int number = sigwaitinfo(&awaited, NULL);
		if (number == SIGTERM || number == SIGHUP)
			kill(pid, number);
	}
	return true;
}

static void warn_of_partial_core(enum core_state core, text_printer *warn)
{
	if (core == CORE_IS_STACKS)
		warn("this core has the stacks, but no heap");
	else if (core == CORE_IS_TRUNCATED)
		warn("this core is truncated: what it lacks may read as zeros");
}

static bool prepare_files(const struct reading *r, const struct debug_request *request,
			  const struct scratch *scratch, struct evidence *ev,
			  struct debugger_files *out, const struct arch **arch, struct err *e)
{
	SCOPED(supplied) supplied = { request->debug_dirs };
	const size_t known_gaps = ev->gaps.len;

	if (!supplied_open(&supplied, ev, r->spare_memory / 4, e))
		return false;
	for (size_t n = known_gaps; n < ev->gaps.len; n++)
		request->warn("%s", text_or(ev->gaps.items[n].why, "?"));
	return debugger_files_lay_out(scratch, &supplied, ev, out, e) &&
	       core_notes_adapt(scratch->dir, &out->program_place, arch, e);
}

bool debug_session_run(struct reading *r, const struct debug_request *request, int *wait_status,
		       struct err *e)
{
	SCOPED(scratch) scratch = { 0 };
	SCOPED(evidence) ev = { 0 };
	SCOPED(strings) argv = { 0 };
	struct debugger_files files = { 0 };
	const struct arch *arch = arch_native();
	struct debug_request chosen = *request;

	if (!extract(r, request, &scratch, e) ||
	    (!reading_evidence(r, &ev, e) && !is_absent(r, e)) ||
	    !prepare_files(r, request, &scratch, &ev, &files, &arch, e))
		return false;
	chosen.program = text_or(request->program, debugger_for(arch));
	if (!make_command(&chosen, scratch.path.text, &files, &argv, e))
		return false;
	warn_of_partial_core(r->bundle.label.says.core, request->warn);
	audit_record("debug", reading_id(r), r->path.text, "%s", chosen.program);
	keyring_release(&r->keys);
	return run_debugger(argv.items, scratch.path.text, wait_status, e);
}
