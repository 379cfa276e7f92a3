#include "collector/remote/rclone.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/data/reader.h"
#include "base/sys/clock.h"
#include "base/sys/command.h"
#include "capture/process.h"

/* Our callers retry, and without --no-traverse rclone lists a folder to find one file in it. */
#define FLAGS                                                              \
	"--progress=false --ask-password=false --no-traverse --retries 1 " \
	"--low-level-retries 2 --contimeout 15s --timeout 1m"
#define TIMEOUT (10 * MINUTE)
#define SLOWEST_BYTES_PER_S (32 * KIB)
#define FOLLOW_PERIOD (100 * MILLISECOND)
#define LOG_TAIL (4 * KIB)
enum { EXIT_NO_FOLDER = 3, EXIT_NO_FILE = 4, EXIT_NO_PROGRAM = 127 };

bool remote_locate(struct remote *r, const struct home *h, const char *where, struct err *e)
{
	const struct path config = home_file(h, RCLONE_CONFIG_NAME);
	SCOPED(buf) text = { 0 };

	*r = (struct remote){ path_format("%s", where), .cache = home_cache(h) };
	if (!*r->where.text)
		return err_set(e, ERR_USAGE, "the remote's name is too long");
	if (getenv("RCLONE_CONFIG") || access(config.text, R_OK) != 0)
		return true;
	r->config = config;
	/* rclone's config can name commands, so it gets the same owner check as ours. */
	return home_read_guarded(config.text, MIB, &text, e);
}

static struct path join(const char *folder, const char *name)
{
	const bool is_closed =
		!*name || span_ends(span_of(folder), "/") || span_ends(span_of(folder), ":");

	return path_format("%s%s%s", folder, is_closed ? "" : "/", name);
}

struct path remote_path(const struct remote *r, const char *name)
{
	return join(r->where.text, name);
}

struct remote remote_parent(const struct remote *r)
{
	struct remote parent = *r;
	char *end = parent.where.text + strlen(parent.where.text);

	while (end > parent.where.text && !strchr("/:", end[-1]))
		end--;
	*end = '\0';
	return parent;
}

bool remote_is_meant(const char *path)
{
	const char delimiter = path[strcspn(path, ":,/")];

	return (delimiter == ':' || delimiter == ',') && strchr(path, ':');
}

bool remote_has_parameters(const char *path)
{
	return remote_is_meant(path) && path[1 + strcspn(path + 1, ":,")] == ',';
}

struct path remote_shown(const struct remote *r, const char *name)
{
	const char *where = r->where.text;

	return remote_has_parameters(where) ? join(path_format("%.*s%s", (int)strcspn(where, ","),
							       where, strrchr(where, ':'))
							   .text,
						   name)
					    : join(where, name);
}

void rclone_release(struct rclone *r)
{
	child_release(&r->child);
	fd_release(&r->log);
}

struct launch {
	char *const *argv;
	int input, log;
	pid_t parent;
};

static void become_rclone(int socket, void *context)
{
	const struct launch *l = context;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == l->parent &&
	    dup2(l->input, STDIN_FILENO) >= 0 && dup2(socket, STDOUT_FILENO) >= 0 &&
	    dup2(l->log, STDERR_FILENO) >= 0)
		execvp(l->argv[0], l->argv);
	_exit(EXIT_NO_PROGRAM);
}

bool rclone_start(struct rclone *r, const struct remote *remote, struct rclone_call call,
		  struct err *e)
{
	const struct path config = path_format("--config=%s", remote->config.text);
	const char *const rest[] = { *remote->config.text ? config.text : NULL, "--", call.first,
				     call.second };
	SCOPED(strings) argv = { 0 };

	if (!strings_add(&argv, span_of("rclone"), e) || !command_split(call.words, &argv, e) ||
	    !command_split(FLAGS, &argv, e))
		return false;
	ARRAY_EACH(word, rest)
		if (*word && !strings_add(&argv, span_of(*word), e))
			return false;
	if (!VEC_PUSH(&argv, e, NULL))
		return false;
	r->remote = remote;
	r->deadline = deadline_in(TIMEOUT + MIN(call.bytes, TIB) / SLOWEST_BYTES_PER_S * SECOND);
	r->log = memfd_create("rclone", MFD_CLOEXEC);
	if (r->log < 0)
		return err_errno(e, "cannot make a file in memory");
	struct launch launch = { argv.items, call.input, r->log, getpid() };
	const int kept[] = { r->log, call.input };
	return child_start(
		&r->child,
		&(struct child_task){ become_rclone, &launch, kept, call.input > 0 ? 2 : 1 }, e);
}

/* The reason in rclone's "Failed to" line; or else the last line of its log. */
static struct span failure_reason(int log, struct buf *tail)
{
	const uint64_t size = (uint64_t)MAX(lseek(log, 0, SEEK_END), 0);

	ignore_result(reader_add(reader_of_fd(&log), subtract_capped(size, LOG_TAIL),
				 MIN(size, LOG_TAIL), tail, ERR_IGNORED));
	struct span rest = buf_span(tail);
	struct span all = span_trim(span_cut_at(&rest, "Failed to "));
	return rest.len > 0 ? span_cut(&rest, '\n') : span_cut_last(&all, '\n');
}

/* rclone quotes a connection string, or parts of it, when it complains. */
static void mask_parameters(const char *where, char *text)
{
	enum { SECRET_MIN = 6 };

	for (const char *at = remote_has_parameters(where) ? strchr(where, '=') : NULL; at;
	     at = strchr(at, '=')) {
		at += strspn(at, "='\"");
		const size_t len = strcspn(at, ",:'\"&");
		for (char *found = text;
		     len >= SECRET_MIN && (found = memmem(found, strlen(found), at, len));
		     found += len)
			memset(found, '*', len);
	}
}

bool rclone_finish(struct rclone *r, struct err *e)
{
	SCOPED(buf) tail = { 0 };
	int status = 0;

	while (waitpid(r->child.pid, &status, WNOHANG) == 0) {
		if (deadline_passed(r->deadline))
			return err_set(e, ERR_NO_ANSWER, "rclone did not end in time");
		clock_sleep(MILLISECOND);
	}
	r->child.pid = 0;
	if (status == 0)
		return true;
	const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	struct span reason = failure_reason(r->log, &tail);
	if (code == EXIT_NO_PROGRAM)
		return err_set(e, ERR_USAGE, "that needs the rclone program; install it");
	if (tail.data)
		mask_parameters(r->remote->where.text, (char *)tail.data);
	if (span_has(reason, "didn't find section") || span_has(reason, "didn't find backend"))
		return err_set(e, ERR_USAGE,
			       "rclone knows no such remote; see 'rclone config', or "
			       "put " RCLONE_CONFIG_NAME " beside inquest.conf");
	return err_set(e, code == EXIT_NO_FOLDER || code == EXIT_NO_FILE ? ENOENT : EIO,
		       "rclone failed: %.*s%s", SPAN_ARG_UP_TO(reason, 400),
		       reason.len > 0 ? "" : "it gave no reason");
}

/* Returns when rclone has output, or has ended. */
static void follow_writes(const struct rclone *r, struct progress *progress)
{
	for (uint64_t known = 0;
	     !deadline_poll(r->child.socket, POLLIN, deadline_in(FOLLOW_PERIOD)) &&
	     !deadline_passed(r->deadline);) {
		SCOPED(buf) io = { 0 };
		ignore_result(io_read_file(AT_FDCWD, path_format("/proc/%d/io", r->child.pid).text,
					   KIB, &io, ERR_IGNORED));
		const uint64_t written = MAX(status_first(buf_span(&io), "wchar:"), known);
		progress_add(progress, written - known);
		known = written;
	}
}

bool rclone_run(const struct remote *remote, struct rclone_call call, size_t limit, struct buf *out,
		struct err *e)
{
	SCOPED(rclone) r = { 0 };

	if (!rclone_start(&r, remote, call, e))
		return false;
	if (call.progress)
		follow_writes(&r, call.progress);
	return io_read_rest(r.child.socket, limit, r.deadline, out, e) && rclone_finish(&r, e);
}
