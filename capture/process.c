#include "capture/process.h"

#include <unistd.h>

#include "base/data/units.h"
#include "bundle/elf/notes.h"

enum { KERNEL_THREAD = 0x00200000 };

void process_release(struct process *p)
{
	fd_release(&p->dir);
	buf_release(&p->status);
	VEC_RELEASE(&p->groups);
	*p = (struct process){ 0 };
}

void ids_release(struct ids *list)
{
	VEC_RELEASE(list);
}

static int by_id(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

bool ids_list(int dir, const char *path, size_t limit, struct ids *out, struct err *e)
{
	SCOPED(strings) names = { 0 };
	const bool whole = io_list(dir, path, limit, &names, e);
	VEC_EACH(name, &names) {
		uint64_t id = 0;
		if (span_to_u64(span_of(*name), 10, &id) && id <= INT32_MAX &&
		    !VEC_PUSH(out, e, (pid_t)id))
			return false;
	}
	VEC_SORT(out, by_id);
	return whole;
}

/* A name may hold parentheses and spaces, so it ends at the last ')'. */
struct span stat_name(struct span stat)
{
	span_cut_last(&stat, ')');
	span_cut(&stat, '(');
	return stat;
}

struct span stat_word(struct span stat, enum stat_field field)
{
	struct span rest = span_cut_last(&stat, ')');
	for (enum stat_field at = STAT_STATE; at < field; at++)
		span_word(&rest);
	return span_word(&rest);
}

static uint64_t number_or_zero(struct span text)
{
	uint64_t value = 0;
	return span_to_u64(text, 10, &value) ? value : 0;
}

uint64_t stat_number(struct span stat, enum stat_field field)
{
	return number_or_zero(stat_word(stat, field));
}

uint64_t stat_cpu_ns(struct span stat)
{
	return (stat_number(stat, STAT_USER_TICKS) + stat_number(stat, STAT_SYSTEM_TICKS)) *
	       (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t status_first(struct span status, const char *key)
{
	struct span value = span_field(status, key);
	return number_or_zero(span_word(&value));
}

uint64_t status_last(struct span status, const char *key)
{
	struct span value = span_field(status, key);
	return number_or_zero(span_cut_last(&value, '\t'));
}

uint64_t process_status(const struct process *p, const char *key)
{
	return status_first(buf_span(&p->status), key);
}

static bool read_ids(struct process *p, struct err *e)
{
	struct span uids = span_field(buf_span(&p->status), "Uid:");
	struct span gids = span_field(buf_span(&p->status), "Gid:");
	struct span groups = span_field(buf_span(&p->status), "Groups:");
	for (size_t i = 0; i < ID_KINDS; i++) {
		uint64_t uid = 0, gid = 0;
		if (!span_to_u64(span_word(&uids), 10, &uid) ||
		    !span_to_u64(span_word(&gids), 10, &gid))
			return err_set(e, EIO, "its status file lacks its ids");
		p->uids[i] = (uid_t)uid;
		p->gids[i] = (gid_t)gid;
	}
	for (uint64_t gid = 0; span_to_u64(span_word(&groups), 10, &gid);)
		if (!VEC_PUSH(&p->groups, e, (gid_t)gid))
			return false;
	return true;
}

static void judge_privilege(struct process *p)
{
	SCOPED(buf) auxv = { 0 };
	struct stat memory;
	p->privileged = true;
	if (!io_read_file(p->dir, "auxv", 64 * KIB, &auxv, ERR_IGNORED) || auxv.len == 0 ||
	    fstatat(p->dir, "mem", &memory, 0) != 0)
		return;
	/* In a 32-bit vector the first value lies where the top of a 64-bit type would. */
	p->word = span_le(buf_span(&auxv), 4, 4) != 0 ? 4 : 8;
	/* The kernel gives the files of a process that is not dumpable to root. */
	p->privileged = auxv_find(buf_span(&auxv), p->word, AT_SECURE) != 0 ||
			memory.st_uid != p->uids[ID_EFFECTIVE] ||
			memory.st_gid != p->gids[ID_EFFECTIVE];
	for (size_t i = ID_EFFECTIVE; i <= ID_SAVED; i++)
		p->privileged = p->privileged || p->uids[i] != p->uids[ID_REAL] ||
				p->gids[i] != p->gids[ID_REAL];
}

/* Fills in all but `dir` and `tid`. A thread that has no memory any more is ENOEXEC. */
static bool read_identity(struct process *p, struct err *e)
{
	SCOPED(buf) stat = { 0 };
	if (!io_read_file(p->dir, "status", STATUS_MAX, &p->status, e) || !read_ids(p, e))
		return false;
	p->pid = (pid_t)process_status(p, "Tgid:");
	if (!io_read_file(p->dir, path_format("task/%d/stat", p->pid).text, 4 * KIB, &stat, e))
		return false;
	if (stat_number(buf_span(&stat), STAT_FLAGS) & KERNEL_THREAD)
		return err_set(e, EINVAL, "%d is a kernel thread, which has no memory of its own",
			       p->pid);
	if (span_field(buf_span(&p->status), "VmSize:").len == 0)
		return err_set(e, ENOEXEC, "process %d has ended, and waits for its parent",
			       p->pid);
	p->start_ticks = stat_number(buf_span(&stat), STAT_START_TICKS);
	ignore_result(io_identify(p->dir, "exe", &p->exe, ERR_IGNORED));
	judge_privilege(p);
	return true;
}

static bool open_thread(struct process *p, pid_t tid, struct err *e)
{
	process_release(p);
	p->tid = tid;
	if (io_open(AT_FDCWD, path_format("/proc/%d", tid).text, O_PATH | O_DIRECTORY, &p->dir,
		    e) &&
	    read_identity(p, e))
		return true;
	if (e->code == ENOENT || e->code == ESRCH)
		return err_set(e, ESRCH, "there is no process %d", tid);
	return false;
}

bool process_open(struct process *p, pid_t id, struct err *e)
{
	SCOPED(process) named = { 0 };
	SCOPED(ids) threads = { 0 };
	if (open_thread(&named, id, e)) {
		*p = TAKE(named);
		return true;
	}
	if (e->code != ENOEXEC)
		return false;
	e->code = ESRCH;
	ignore_result(ids_list(named.dir, "task", THREADS_MAX, &threads, ERR_IGNORED));
	VEC_EACH(tid, &threads) {
		SCOPED(process) other = { 0 };
		if (open_thread(&other, *tid, ERR_IGNORED) && other.pid == named.pid) {
			*p = TAKE(other);
			return true;
		}
	}
	return false;
}

bool process_is_unchanged(const struct process *p)
{
	SCOPED(process) now = { .dir = fcntl(p->dir, F_DUPFD_CLOEXEC, 0) };
	return read_identity(&now, ERR_IGNORED) && now.pid == p->pid &&
	       now.start_ticks == p->start_ticks && file_id_equal(now.exe, p->exe) &&
	       now.privileged == p->privileged && memcmp(now.uids, p->uids, sizeof now.uids) == 0 &&
	       memcmp(now.gids, p->gids, sizeof now.gids) == 0;
}

struct credentials process_credentials(const struct process *p)
{
	/* The user who started a setuid program chose its file names, so use the real ids. */
	const size_t kind = p->uids[ID_REAL] == 0 ? ID_FILES : ID_REAL;
	return (struct credentials){ p->uids[kind], p->gids[kind], p->groups.items, p->groups.len };
}

bool process_handles_most_signals(const struct process *p)
{
	enum { SIGNALS_OF_GO = 48 };
	uint64_t caught = 0;

	return span_to_u64(span_field(buf_span(&p->status), "SigCgt:"), 16, &caught) &&
	       __builtin_popcountll(caught) >= SIGNALS_OF_GO;
}
