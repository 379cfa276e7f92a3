#include "base/sys/privilege.h"

#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/sys/io.h"
#include "base/sys/secret.h"

/* What a sandboxed child may allocate: room for the debug information of a very large program. */
#define SANDBOX_MEMORY (4 * GIB)

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[2];
};

static bool capabilities_get(struct capabilities *out)
{
	*out = (struct capabilities){ .header.version = _LINUX_CAPABILITY_VERSION_3 };
	return syscall(SYS_capget, &out->header, out->sets) == 0;
}

bool privilege_has(unsigned capability)
{
	struct capabilities have;
	return capabilities_get(&have) &&
	       (have.sets[capability / 32].effective >> capability % 32 & 1);
}

void privilege_switch(unsigned capability, bool is_effective)
{
	const uint32_t bit = UINT32_C(1) << capability % 32;
	struct capabilities caps;

	if (!capabilities_get(&caps))
		return;
	uint32_t *effective = &caps.sets[capability / 32].effective;
	*effective = is_effective ? *effective | bit : *effective & ~bit;
	syscall(SYS_capset, &caps.header, caps.sets);
}

/*
 * While all our memory is locked, any allocation past RLIMIT_MEMLOCK fails without CAP_IPC_LOCK.
 * Returns whether we, and children that lock theirs, can now do without that capability.
 */
static bool lift_lock_limit(void)
{
	return !secret_all_are_locked() ||
	       setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }) == 0;
}

bool privilege_keep(uint64_t mask, struct err *e)
{
	struct capabilities caps;
	lift_lock_limit();
	if (!capabilities_get(&caps))
		return err_errno(e, "cannot read our capabilities");
	for (size_t i = 0; i < ARRAY_LEN(caps.sets); i++) {
		caps.sets[i].permitted &= (uint32_t)(mask >> (32 * i));
		caps.sets[i].effective &= caps.sets[i].permitted;
		caps.sets[i].inheritable = 0;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    syscall(SYS_capset, &caps.header, caps.sets) != 0)
		return err_errno(e, "cannot give up capabilities");
	return true;
}

/* In a user namespace that has no other id, root is only the ordinary user who made it. */
static bool is_root(void)
{
	SCOPED(buf) text = { 0 };

	if (geteuid() != 0 ||
	    !io_read_file(AT_FDCWD, "/proc/self/uid_map", KIB, &text, ERR_IGNORED))
		return geteuid() == 0;
	struct span map = buf_span(&text);
	return !span_is(span_word(&map), "0") || span_is(span_word(&map), "0") ||
	       !span_is(span_trim(map), "1");
}

bool privilege_become(const struct credentials *ids, struct err *e)
{
	const bool keeps_locking = !lift_lock_limit() && prctl(PR_SET_KEEPCAPS, 1) == 0;

	if (is_root() && (setgroups(ids->group_count, ids->groups) != 0 ||
			  setresgid(ids->gid, ids->gid, ids->gid) != 0 ||
			  setresuid(ids->uid, ids->uid, ids->uid) != 0))
		return err_errno(e, "cannot become user %u", ids->uid);
	/* A change of ids resets this to what fs.suid_dumpable says. */
	if (prctl(PR_SET_DUMPABLE, 0) != 0)
		return err_errno(e, "cannot protect our memory");
	if (keeps_locking)
		privilege_switch(CAP_IPC_LOCK, true);
	return privilege_keep(keeps_locking ? UINT64_C(1) << CAP_IPC_LOCK : 0, e);
}

static bool limit_memory(struct err *e)
{
	uint64_t pages = 0;
	struct rlimit limit;
	if (!io_read_number(AT_FDCWD, "/proc/self/statm", &pages) || getrlimit(RLIMIT_AS, &limit))
		return err_set(e, EIO, "cannot read our size from /proc");
	limit.rlim_cur = MIN(limit.rlim_cur, pages * (uint64_t)getpagesize() + SANDBOX_MEMORY);
	limit.rlim_max = limit.rlim_cur;
	/* If the host runs short meanwhile, let it be us that goes. */
	ignore_result(io_write_setting("/proc/self/oom_score_adj", "1000", ERR_IGNORED));
	return setrlimit(RLIMIT_AS, &limit) == 0 || err_errno(e, "cannot limit our memory");
}

/* Loads the filter unless building it has failed, and releases it. */
static bool finish_filter(scmp_filter_ctx filter, int result, struct err *e)
{
	if (result == 0)
		result = seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result == 0 || err_errno(e, "cannot load a seccomp filter");
}

static bool load_filter(struct err *e)
{
	/* Not newfstatat, though glibc's fstat is made of it: it also takes a path. */
	static const int allowed[] = {
		SCMP_SYS(read),		 SCMP_SYS(pread64),  SCMP_SYS(write),
		SCMP_SYS(sendmsg),	 SCMP_SYS(lseek),    SCMP_SYS(close),
		SCMP_SYS(fstat),	 SCMP_SYS(mmap),     SCMP_SYS(munmap),
		SCMP_SYS(mremap),	 SCMP_SYS(mprotect), SCMP_SYS(brk),
		SCMP_SYS(madvise),	 SCMP_SYS(futex),    SCMP_SYS(rt_sigreturn),
		SCMP_SYS(exit_group),	 SCMP_SYS(exit),     SCMP_SYS(sigaltstack),
		SCMP_SYS(clock_gettime), SCMP_SYS(recvmsg),  SCMP_SYS(ppoll),
		SCMP_SYS(munlock),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? 0 : -ENOMEM;
	ARRAY_EACH(call, allowed)
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, *call, 0);
	if (result == 0)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
					  SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0));
	return finish_filter(filter, result, e);
}

bool privilege_forbid_sockets(struct err *e)
{
	static const int forbidden[] = { SCMP_SYS(socket), SCMP_SYS(io_uring_setup) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int result = filter ? 0 : -ENOMEM;

	ARRAY_EACH(call, forbidden)
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), *call, 0);
	return finish_filter(filter, result, e);
}

bool sandbox_enter(struct err *e)
{
	const struct credentials nobody = { .uid = NOBODY, .gid = NOBODY };
	if (!limit_memory(e) || !privilege_become(&nobody, e))
		return false;
	/* After the change of ids, which clears it. The deadline is our parent's to enforce. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
		return err_errno(e, "cannot tie ourselves to our parent");
	return load_filter(e);
}
