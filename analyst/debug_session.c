#include "analyst/debug_session.h"

#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyst/debugger.h"
#include "analyst/scratch.h"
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
	    !scratch_open(scratch, request->scratch_parent, bytes, r->spare_memory, e) ||
	    (binaries && !part_extract(binaries, scratch->dir, e)) ||
	    !part_extract(memory, scratch->dir, e) || !debugger_sanitize_core(scratch->dir, e))
		return err_about(e, "%s", r->path.text);
	/* This folder must be empty, so it fails if the bundle has made one of that name. */
	return mkdirat(scratch->dir, DEBUGGER_START_FOLDER, 0700) == 0 ||
	       err_errno(e, "cannot make a folder for the debugger");
}

/* The debugger starts in another folder, where a relative path would mean something else. */
static bool add_absolute(struct strings *paths, const char *path, struct err *e)
{
	struct path real;

	return strings_add(paths, span_of(realpath(path, real.text) ? real.text : path), e);
}

static bool make_command(const struct debug_request *request, const char *folder,
			 const struct evidence *ev, struct strings *argv, struct err *e)
{
	const char *program = request->program;
	SCOPED(strings) debug_dirs = { 0 };
	struct path here = { "" };

	VEC_EACH(dir, request->debug_dirs)
		if (!add_absolute(&debug_dirs, *dir, e))
			return false;
	const bool knows_here = getcwd(here.text, sizeof here.text);
	const struct path path = knows_here && strchr(program, '/') && program[0] != '/'
					 ? path_format("%s/%s", here.text, program)
					 : path_format("%s", program);
	const struct debugger_setup setup = { .program = path.text,
					      .folder = folder,
					      .user_folder = knows_here ? here.text : "",
					      .main_module = evidence_main_module(ev),
					      .debug_dirs = &debug_dirs };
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

bool debug_session_run(struct reading *r, const struct debug_request *request, int *wait_status,
		       struct err *e)
{
	SCOPED(scratch) scratch = { 0 };
	SCOPED(evidence) ev = { 0 };
	SCOPED(strings) argv = { 0 };

	if (!extract(r, request, &scratch, e) ||
	    (!reading_evidence(r, &ev, e) && !is_absent(r, e)) ||
	    !make_command(request, scratch.path.text, &ev, &argv, e))
		return false;
	warn_of_partial_core(r->bundle.label.says.core, request->warn);
	audit_record("debug", reading_id(r), r->path.text, "%s", request->program);
	keyring_release(&r->keys);
	return run_debugger(argv.items, scratch.path.text, wait_status, e);
}
