#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyst/debugger.h"
#include "analyst/scratch.h"
#include "bundle/part/extract.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"
#include "collector/audit.h"

static bool extract(struct reading *r, const char *parent, struct scratch *scratch, struct err *e)
{
	struct part *memory = NULL, *binaries = NULL;
	uint64_t bytes = 0;

	if (!reading_core(r, &memory, e) ||
	    (!reading_part(r, PART_BINARIES, &binaries, e) && e->code != ENOENT))
		return false;
	if (!binaries)
		tell("%s", e->text);
	if (!part_survey(memory, &bytes, e) || (binaries && !part_survey(binaries, &bytes, e)) ||
	    !scratch_open(scratch, parent, bytes, r->spare_memory, e) ||
	    (binaries && !part_extract(binaries, scratch->dir, e)) ||
	    !part_extract(memory, scratch->dir, e) || !debugger_sanitize_core(scratch->dir, e))
		return err_about(e, "%s", r->path.text);
	/* It must be new, so that it is empty. */
	return mkdirat(scratch->dir, DEBUGGER_START_FOLDER, 0700) == 0 ||
	       err_errno(e, "cannot make a folder for the debugger");
}

/* The debugger starts in another folder. */
static bool add_absolute(struct strings *paths, const char *path, struct err *e)
{
	struct path real;

	return strings_add(paths, span_of(realpath(path, real.text) ? real.text : path), e);
}

static bool make_command(const struct invocation *in, const char *program, const char *folder,
			 const json_t *evidence, struct strings *argv, struct err *e)
{
	SCOPED(strings) debug_dirs = { 0 };
	struct path here = { "" };

	VEC_EACH(dir, &in->values[OPT_DEBUG_DIR])
		if (!add_absolute(&debug_dirs, *dir, e))
			return false;
	const bool knows_here = getcwd(here.text, sizeof here.text);
	const struct path path = knows_here && strchr(program, '/') && program[0] != '/'
					 ? path_format("%s/%s", here.text, program)
					 : path_format("%s", program);
	if (!debugger_command(&(struct debugger_setup){ path.text, folder,
							knows_here ? here.text : "", evidence,
							&debug_dirs },
			      argv, e))
		return false;
	for (char *const *word = in->tail; *word; word++)
		if (!strings_add(argv, span_of(*word), e))
			return false;
	return VEC_PUSH(argv, e, NULL);
}

static bool start(char *const *argv, const char *folder, const sigset_t *mask, pid_t *pid,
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

/* Ctrl-C is the debugger's. If we are told to end, so is it. */
static bool run_debugger(char *const *argv, const char *folder, int *status, struct err *e)
{
	static const int numbers[] = { SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	sigset_t awaited, before;
	pid_t pid = 0;

	sigemptyset(&awaited);
	ARRAY_EACH(number, numbers)
		sigaddset(&awaited, *number);
	sigprocmask(SIG_BLOCK, &awaited, &before);
	if (!start(argv, folder, &before, &pid, e))
		return false;
	while (waitpid(pid, status, WNOHANG) == 0) {
		const int number = sigwaitinfo(&awaited, NULL);
		if (number == SIGTERM || number == SIGHUP)
			kill(pid, number);
	}
	return true;
}

bool cmd_debug(struct invocation *in, struct err *e)
{
	const char *program = has_option(in, OPT_DEBUGGER) ? option_text(in, OPT_DEBUGGER) : "gdb";
	SCOPED(reading) r = { 0 };
	SCOPED(scratch) scratch = { 0 };
	SCOPED(strings) argv = { 0 };
	json_auto_t *evidence = NULL;
	int status = 0;

	if (!debugger_check(program, e) || !reading_begin(&r, in, operand(in, 0), e) ||
	    !extract(&r, option_text(in, OPT_SCRATCH), &scratch, e) ||
	    (!reading_evidence(&r, &evidence, e) && e->code != ENOENT) ||
	    !make_command(in, program, scratch.path.text, evidence, &argv, e))
		return false;
	if (json_text_is(r.bundle.label.json, "core", "stacks") ||
	    json_text_is(r.bundle.label.json, "core", "truncated"))
		tell(json_text_is(r.bundle.label.json, "core", "stacks")
			     ? "this core has the stacks, but no heap"
			     : "this core is truncated: what it lacks may read as zeros");
	audit_record("debug", reading_id(&r), r.path.text, "%s", program);
	keyring_release(&r.keys);
	if (!run_debugger(argv.items, scratch.path.text, &status, e))
		return false;
	in->exit_status = status != 0;
	return true;
}
