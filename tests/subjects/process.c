/* Steps that set the process's ids, limits, descriptors and children. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

/* Writes this thread's id to the file `path`, to say that all earlier steps are done. */
static void announce(const char *path)
{
	char line[32];
	const int len = snprintf(line, sizeof line, "%ld\n", syscall(SYS_gettid));
	const int fd = open(path, O_WRONLY | O_CREAT, 0666);

	require(write(fd, line, (size_t)len) == len && close(fd) == 0, path);
}

static void await_file(const char *path)
{
	while (access(path, F_OK) != 0)
		usleep(20000);
}

static void exit_with(const char *value)
{
	exit((int)number(value));
}

static void print_error(const char *value)
{
	fprintf(stderr, "%s\n", value);
}

static void set_name(const char *value)
{
	prctl(PR_SET_NAME, value);
}

static void set_core_limit(const char *value)
{
	const rlim_t limit = number(value);

	require(setrlimit(RLIMIT_CORE, &(struct rlimit){ limit, limit }) == 0, "setrlimit");
}

static void set_filter(const char *value)
{
	const int fd = open("/proc/self/coredump_filter", O_WRONLY);

	require(write(fd, value, strlen(value)) > 0, "coredump_filter");
	close(fd);
}

static void set_dumpable(const char *value)
{
	prctl(PR_SET_DUMPABLE, number(value));
}

static void become_reaper(const char *value)
{
	(void)value;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void become_user(const char *value)
{
	const uid_t id = (uid_t)number(value);

	require(setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 && setresuid(id, id, id) == 0,
		"setresuid");
}

/* Opens a file as descriptor 2 with O_PATH, which needs no permission on the file. */
static void point_stderr(const char *path)
{
	require(dup2(open(path, O_PATH), STDERR_FILENO) >= 0, path);
}

static void open_files(const char *value)
{
	for (size_t i = 0; i < number(value); i++)
		require(open("/dev/null", O_RDONLY) >= 0, "open");
}

/* Closes all but the three standard descriptors, up to the number `value`. */
static void close_files(const char *value)
{
	for (int fd = STDERR_FILENO + 1; fd <= (int)number(value); fd++)
		close(fd);
}

/* The thread catches up after a delay, so the count is a straight line in time under any load. */
static void *leak_files(void *rate)
{
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	while (open("/dev/null", O_RDONLY) >= 0) {
		next.tv_nsec += 1000000000 / (long)number(rate);
		next.tv_sec += next.tv_nsec / 1000000000;
		next.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	return NULL;
}

/* Leaks `value` descriptors a second. */
static void start_leaking_files(const char *value)
{
	start_thread(leak_files, strdup(value));
}

static void listen_on_loopback(const char *value)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	(void)value;
	require(bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
			listen(fd, 1) == 0,
		"listen");
}

/* Stands in for the system's logger, and prints what it is sent. */
static void serve_log(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	char line[4096];

	snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
	require(bind(fd, (const struct sockaddr *)&address, sizeof address) == 0, path);
	for (ssize_t len = 0; (len = recv(fd, line, sizeof line, 0)) >= 0;)
		printf("%.*s\n", (int)len, line);
}

/* musl's compiler does not see the kernel's headers. */
enum { MODE_STRICT = 1, MODE_FILTER = 2 };
#define FAIL_WITH 0x50000U
#define KILL_THREAD 0U
#define KILL_PROCESS 0x80000000U

/* A classic BPF program that answers the system call `value` with `action`. */
static void add_filter(const char *value, uint32_t action)
{
	enum { LOAD = 0x20, IF_EQUAL = 0x15, RETURN = 0x06 };
	const struct instruction {
		uint16_t code;
		uint8_t if_true, if_false;
		uint32_t k;
	} code[] = { { LOAD, 0, 0, 0 },
		     { IF_EQUAL, 0, 1, (uint32_t)number(value) },
		     { RETURN, 0, 0, action },
		     { RETURN, 0, 0, 0x7fff0000 } };
	const struct {
		unsigned short len;
		const struct instruction *code;
	} program = { 4, code };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
			prctl(PR_SET_SECCOMP, MODE_FILTER, &program) == 0,
		"seccomp");
}

static void forbid_call(const char *value)
{
	add_filter(value, KILL_PROCESS);
}

/* The call fails as on a kernel that lacks it. */
static void lack_call(const char *value)
{
	add_filter(value, FAIL_WITH | ENOSYS);
}

static void forbid_call_to_thread(const char *value)
{
	add_filter(value, KILL_THREAD);
}

static void enter_strict_mode(const char *value)
{
	(void)value;
	require(prctl(PR_SET_SECCOMP, MODE_STRICT) == 0, "seccomp");
}

static NOINLINE void make_system_call(const char *value)
{
	syscall((long)number(value));
}

static void *call_from_thread(void *value)
{
	make_system_call(value);
	return NULL;
}

/* Has a new thread make the call, and waits for that thread to end. */
static void make_system_call_in_thread(const char *value)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, call_from_thread, strdup(value)) == 0 &&
			pthread_join(thread, NULL) == 0,
		"a thread");
}

/* Has a child take the remaining steps, and prints how the child ended. */
static void start_child(const char *value)
{
	int status = 0;
	const pid_t child = fork();

	(void)value;
	if (child == 0)
		return;
	require(waitpid(child, &status, 0) == child, "waitpid");
	printf("child %s %d\n", WIFSIGNALED(status) ? "signal" : "exit",
	       WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	exit(0);
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Has a child take the remaining steps, crashes it, and prints the time until it is reaped. */
static void time_crash(const char *ready_path)
{
	unlink(ready_path);
	const pid_t child = fork();
	if (child == 0)
		return;
	await_file(ready_path);
	const double start = now_ms();
	kill(child, SIGSEGV);
	waitpid(child, NULL, 0);
	printf("%.1f\n", now_ms() - start);
	exit(0);
}

/* Runs itself anew for ever, from a thread that is not the main one. */
static void *exec_again(void *unused)
{
	usleep(3000);
	execl("/proc/self/exe", "subject", "exec-loop", (char *)NULL);
	return unused;
}

static void exec_for_ever(const char *value)
{
	(void)value;
	start_thread(exec_again, NULL);
	for (;;)
		pause();
}

/* Runs a command with /bin/sh, under the ids that earlier steps have set. */
static void run_shell(const char *command)
{
	execl("/bin/sh", "sh", "-c", command, (char *)NULL);
	fail("/bin/sh");
}

const struct step process_steps[] = {
	{ "ready", announce },
	{ "await", await_file },
	{ "exit", exit_with },
	{ "say", print_error },
	{ "name", set_name },
	{ "core-limit", set_core_limit },
	{ "filter", set_filter },
	{ "dumpable", set_dumpable },
	{ "reaper", become_reaper },
	{ "user", become_user },
	{ "stderr-handle", point_stderr },
	{ "fds", open_files },
	{ "close-fds", close_files },
	{ "fd-leak", start_leaking_files },
	{ "listen", listen_on_loopback },
	{ "logger", serve_log },
	{ "forbid", forbid_call },
	{ "lack", lack_call },
	{ "forbid-thread", forbid_call_to_thread },
	{ "strict", enter_strict_mode },
	{ "syscall", make_system_call },
	{ "thread-syscall", make_system_call_in_thread },
	{ "child", start_child },
	{ "time-crash", time_crash },
	{ "exec-loop", exec_for_ever },
	{ "sh", run_shell },
	{ NULL, NULL },
};
