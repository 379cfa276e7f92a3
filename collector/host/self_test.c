#include "collector/host/self_test.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/clock.h"
#include "bundle/reader.h"
#include "collector/store/store.h"

#define CHILD_NAME "inquest-drill"
#define TIMEOUT (60 * SECOND)

static _Noreturn void crash(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_CORE, &limit);
	limit.rlim_cur = 0; /* 1 would stop the dump */
	setrlimit(RLIMIT_CORE, &limit);
	prctl(PR_SET_NAME, CHILD_NAME);
	prctl(PR_SET_DUMPABLE, 1); /* safe, since keys are wiped in a forked child */
	signal(SIGSEGV, SIG_DFL);
	raise(SIGSEGV);
	_exit(1);
}

static bool check_bundle(const struct bundle *b, struct err *e)
{
	if (!bundle_part_entry(b, PART_TRIAGE))
		return err_set(e, EIO, "only a label was kept (%s)",
			       label_degraded_or(&b->label.says, "?"));
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (bundle_part_entry(b, id) && !bundle_verify_part(b, id, e))
			return false;
	return true;
}

/* A bundle that is not there yet is ENOENT. */
static bool find_bundle(const struct home *h, pid_t pid, uint64_t since_ns, struct path *out,
			struct err *e)
{
	SCOPED(store) store = { 0 };
	SCOPED(inventory) bundles = { 0 };

	if (!store_open(&store, h->store.text, e) || !store_list(&store, &bundles, e))
		return false;
	VEC_EACH(stored, &bundles) {
		SCOPED_FD int fd = 0;
		SCOPED(bundle) b = { 0 };
		if (stored->time_ns < since_ns || strcmp(stored->program, CHILD_NAME) != 0)
			continue;
		if (!store_open_file(&store, stored->name, &fd, e) || !bundle_open(&b, &fd, e))
			return false;
		*out = path_format("%s/%s", store.path.text, stored->name);
		if (b.label.says.pid.value == (uint64_t)pid)
			return check_bundle(&b, e);
	}
	return err_set(e, ENOENT, "a child crashed, but no bundle came; 'dmesg' may say why");
}

bool self_test_run(const struct home *h, struct path *bundle, struct err *e)
{
	const uint64_t since = round_down(clock_ns(CLOCK_REALTIME), SECOND);
	const uint64_t deadline = deadline_in(TIMEOUT);
	int status = 0;

	const pid_t pid = fork();
	if (pid == 0)
		crash();
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return err_errno(e, "cannot start a child");
	if (!WIFSIGNALED(status) || !WCOREDUMP(status))
		return err_set(
			e, EIO,
			"a child crashed, but the kernel started no handler; 'dmesg' may say why");
	while (!find_bundle(h, pid, since, bundle, e)) {
		if (e->code != ENOENT || deadline_passed(deadline))
			return false;
		clock_sleep(50 * MILLISECOND);
	}
	return true;
}
