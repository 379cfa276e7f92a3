#include "base/sys/oom.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/sys/io.h"
#include "base/sys/privilege.h"

#define SCORE_FILE "/proc/self/oom_score_adj"

/* Empty unless we have volunteered. Like the score, it belongs to the process and is inherited. */
static char earlier_score[sizeof "-1000\n"];

/* The kernel gives this file to root while a process is not dumpable. */
static bool open_score(int *fd)
{
	if (io_open(AT_FDCWD, SCORE_FILE, O_RDWR, fd, ERR_IGNORED))
		return true;
	if (errno != EACCES || prctl(PR_GET_DUMPABLE) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0)
		return false;
	const bool is_open = io_open(AT_FDCWD, SCORE_FILE, O_RDWR, fd, ERR_IGNORED);
	prctl(PR_SET_DUMPABLE, 0);
	return is_open;
}

/* A score that is written with CAP_SYS_RESOURCE cannot be lowered once that has been given up. */
static void write_score(int fd, const char *score)
{
	const bool had_capability = privilege_has(CAP_SYS_RESOURCE);

	if (had_capability)
		privilege_switch(CAP_SYS_RESOURCE, false);
	ignore_result(io_write(fd, span_of(score), ERR_IGNORED));
	if (had_capability)
		privilege_switch(CAP_SYS_RESOURCE, true);
}

void oom_volunteer(void)
{
	SCOPED_FD int fd = 0;

	if (!*earlier_score && open_score(&fd) &&
	    read(fd, earlier_score, sizeof earlier_score - 1) > 0)
		write_score(fd, "1000");
}

bool oom_withdraw(void)
{
	SCOPED_FD int fd = 0;

	if (!*earlier_score || !open_score(&fd))
		return false;
	write_score(fd, earlier_score);
	memset(earlier_score, 0, sizeof earlier_score);
	return true;
}
