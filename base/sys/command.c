#include "base/sys/command.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/child.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/oom.h"

bool command_split(const char *line, struct strings *words, struct err *e)
{
	for (const char *at = line + strspn(line, " \t"); *at; at += strspn(at, " \t")) {
		SCOPED(buf) word = { 0 };
		char quote = 0;
		for (; *at && (quote || !isblank((unsigned char)*at)); at++) {
			if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
				quote = (char)(quote ? 0 : *at);
			else
				buf_add_byte(&word, (uint8_t)*at);
		}
		if (quote)
			return err_set(e, ERR_USAGE, "a quote (%c) is not closed", quote);
		if (!buf_check(&word, e) || !strings_add(words, buf_span(&word), e))
			return false;
	}
	return words->len > 0 || err_set(e, ERR_USAGE, "it names no command");
}

static struct path find_program(const char *name)
{
	for (struct span rest = span_of(strchr(name, '/') ? "" : COMMAND_SEARCH_PATH);
	     rest.len > 0;) {
		const struct span folder = span_cut(&rest, ':');
		const struct path path = path_format("%.*s/%s", SPAN_ARG(folder), name);
		if (access(path.text, X_OK) == 0)
			return path;
	}
	return path_format("%s%s", strchr(name, '/') ? "" : "/usr/bin/", name);
}

bool command_check(const char *line, struct err *e)
{
	SCOPED(strings) words = { 0 };

	if (!command_split(line, &words, e))
		return false;
	const struct path program = find_program(words.items[0]);
	return (program.text[0] == '/' && access(program.text, X_OK) == 0) ||
	       err_set(e, ENOENT,
		       "%s is no program in " COMMAND_SEARCH_PATH ", nor the whole path of one",
		       words.items[0]);
}

static bool add_closes(posix_spawn_file_actions_t *actions)
{
	SCOPED(strings) names = { 0 };
	uint64_t fd = 0;

	if (!io_list(AT_FDCWD, "/proc/self/fd", SIZE_MAX, &names, ERR_IGNORED))
		return false;
	VEC_EACH(name, &names)
		if (span_to_u64(span_of(*name), 10, &fd) && fd > STDERR_FILENO &&
		    posix_spawn_file_actions_addclose(actions, (int)fd) == ENOMEM)
			return false;
	return true;
}

static bool start(char *const *argv, char *const *environment, int output, pid_t *pid,
		  struct err *e)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawn_file_actions_init(&actions);
	/*
	 * The command must not inherit the core pipe, which would keep the crashed process waiting.
	 */
	const bool is_arranged =
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY,
						 0) == 0 &&
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
		posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) == 0 &&
		add_closes(&actions);
	errno = is_arranged ? posix_spawn(pid, find_program(argv[0]).text, &actions, &attributes,
					  argv, environment)
			    : ENOMEM;
	const bool has_started = errno == 0 || err_errno(e, "cannot run %s", argv[0]);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return has_started;
}

/* The child is not reaped here, so its PID cannot be reused before its group is killed. */
static bool await_success(pid_t pid, uint64_t deadline, struct err *e)
{
	siginfo_t info = { 0 };

	while (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       info.si_pid == 0) {
		if (deadline_passed(deadline))
			return err_set(e, ERR_NO_ANSWER, "it did not end in time");
		clock_sleep(MILLISECOND);
	}
	return info.si_status == 0 ||
	       err_set(e, ECHILD,
		       info.si_code == CLD_EXITED ? "it exited with status %d"
						  : "it died of signal %d",
		       info.si_status);
}

bool command_run(const char *line, const struct strings *variables, size_t limit, uint64_t deadline,
		 struct buf *out, struct err *e)
{
	SCOPED(strings) argv = { 0 };
	SCOPED(strings) environment = { 0 };
	SCOPED(child) child = { 0 };
	int ends[2];

	VEC_EACH(variable, variables)
		if (!strings_add(&environment, span_of(*variable), e))
			return false;
	if (!command_split(line, &argv, e) ||
	    !strings_add(&environment, span_of("PATH=" COMMAND_SEARCH_PATH), e) ||
	    !VEC_PUSH(&argv, e, NULL) || !VEC_PUSH(&environment, e, NULL))
		return false;
	if (pipe2(ends, O_CLOEXEC) != 0)
		return err_errno(e, "cannot make a pipe");
	child.socket = ends[0];
	/* The command may start a daemon, which must not be the OOM killer's first choice. */
	const bool had_volunteered = oom_withdraw();
	const bool has_started = start(argv.items, environment.items, ends[1], &child.pid, e);
	if (had_volunteered)
		oom_volunteer();
	close(ends[1]);
	if (!has_started)
		return false;
	const bool is_read = io_read_rest(child.socket, limit, deadline, out, e);
	if (!is_read && (e->code == ERR_NO_ANSWER || e->code == EFBIG))
		err_format(e, e->code,
			   e->code == EFBIG ? "it wrote more than %s" : "it did not end in time",
			   size_phrase(limit).text);
	const bool fine = is_read && await_success(child.pid, deadline, e);
	kill(-child.pid, SIGKILL);
	return fine;
}
