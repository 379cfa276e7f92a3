#include "capture/sampler/members.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys/clock.h"

enum { MEMBERS_MAX = 1 << 16, RANKED_MAX = 100, FDS_MAX = 1 << 21 };
/* A CPU quota's usual period, so that a throttled process has had its turn. */
#define LOOK_FOR (100 * MILLISECOND)

static void add_members(const char *top, struct ids *out)
{
	SCOPED(strings) folders = { 0 };
	uint64_t pid = 0;

	cgroup_list(top, &folders);
	VEC_EACH(folder, &folders) {
		SCOPED(buf) text = { 0 };
		ignore_result(io_read_file(AT_FDCWD, path_format("%s/cgroup.procs", *folder).text,
					   MIB, &text, ERR_IGNORED));
		for (struct span rest = buf_span(&text);
		     out->len < MEMBERS_MAX && span_to_u64(span_word(&rest), 10, &pid);)
			if (pid > 0 && (pid_t)pid != getpid() && (pid_t)pid != getppid())
				ignore_result(VEC_PUSH(out, ERR_IGNORED, (pid_t)pid));
	}
}

void members_list(const struct cgroup *g, struct ids *out)
{
	ARRAY_EACH(hierarchy, member_hierarchies)
		if (out->len == 0 && g->places[*hierarchy].mount)
			add_members(cgroup_folder(g, *hierarchy).text, out);
}

bool members_exist(const char *folder)
{
	SCOPED(ids) members = { 0 };

	add_members(folder, &members);
	return members.len > 0;
}

uint64_t count_fds(int dir)
{
	SCOPED(strings) names = { 0 };
	struct stat st;

	/* From Linux 6.2 on, the folder's size is that count. */
	if (fstat(dir, &st) == 0 && st.st_size > 0)
		return (uint64_t)st.st_size;
	ignore_result(io_list(dir, ".", FDS_MAX, &names, ERR_IGNORED));
	return names.len;
}

static struct span read_text(int dir, const char *name, struct buf *into)
{
	buf_truncate(into, 0);
	ignore_result(io_read_file(dir, name, STATUS_MAX, into, ERR_IGNORED));
	return buf_span(into);
}

void list_blocked(int dir, struct ids *out)
{
	SCOPED(ids) tids = { 0 };
	SCOPED(buf) text = { 0 };

	ignore_result(ids_list(dir, "task", THREADS_MAX, &tids, ERR_IGNORED));
	VEC_EACH(tid, &tids)
		if (span_is(stat_word(read_text(dir, path_format("task/%d/stat", *tid).text, &text),
				      STAT_STATE),
			    "D"))
			ignore_result(VEC_PUSH(out, ERR_IGNORED, *tid));
}

uint64_t member_measure(int dir, enum metric m)
{
	SCOPED(buf) text = { 0 };
	SCOPED(ids) blocked = { 0 };
	SCOPED_FD int fds = 0;

	switch (m) {
	case METRIC_CPU:
	case METRIC_THROTTLED:
	case METRIC_CPU_PRESSURE:
		return stat_cpu_ns(read_text(dir, "stat", &text));
	case METRIC_IO_PRESSURE:
		read_text(dir, "io", &text);
		return status_first(buf_span(&text), "read_bytes:") +
		       status_first(buf_span(&text), "write_bytes:");
	case METRIC_FDS:
		return io_open(dir, "fd", O_RDONLY | O_DIRECTORY, &fds, ERR_IGNORED)
			       ? count_fds(fds)
			       : 0;
	case METRIC_THREADS:
		return status_first(read_text(dir, "status", &text), "Threads:");
	case METRIC_BLOCKED:
		list_blocked(dir, &blocked);
		return blocked.len;
	default:
		return status_first(read_text(dir, "status", &text), "VmRSS:") * KIB;
	}
}

struct member_use {
	pid_t pid;
	uint64_t total, recent;
};

static void measure(struct member_use *s, enum metric m, bool is_second_look)
{
	SCOPED_FD int dir = 0;
	const uint64_t total = io_open(AT_FDCWD, path_format("/proc/%d", s->pid).text,
				       O_PATH | O_DIRECTORY, &dir, ERR_IGNORED)
				       ? member_measure(dir, m)
				       : 0;

	s->recent = is_second_look ? subtract_capped(total, s->total) : total;
	s->total = total;
}

static int by_use(const void *a, const void *b)
{
	const struct member_use *x = a, *y = b;

	return x->recent != y->recent ? compare_u64(y->recent, x->recent)
				      : compare_u64(y->total, x->total);
}

struct ranked_processes members_rank(const struct cgroup *g, enum metric m, struct arena *arena)
{
	SCOPED(ids) members = { 0 };
	SCOPED(buf) name = { 0 };
	VEC(struct member_use) all = { 0 };
	struct ranked_processes ranked = { .is_known = true };

	members_list(g, &members);
	VEC_EACH(pid, &members)
		if (VEC_PUSH(&all, ERR_IGNORED, (struct member_use){ .pid = *pid }))
			measure(&all.items[all.len - 1], m, false);
	if (all.len > 1 && (m <= METRIC_CPU_PRESSURE || m == METRIC_IO_PRESSURE)) {
		clock_sleep(LOOK_FOR);
		VEC_EACH(s, &all)
			measure(s, m, true);
	}
	VEC_SORT(&all, by_use);
	for (size_t i = 0; i < MIN(all.len, RANKED_MAX); i++) {
		const struct member_use *use = &all.items[i];
		const struct span comm = span_trim(
			read_text(AT_FDCWD, path_format("/proc/%d/comm", use->pid).text, &name));
		LIST_PUSH(arena, &ranked,
			  (struct ranked_process){ (uint32_t)use->pid, arena_text(arena, comm),
						   use->recent });
	}
	VEC_RELEASE(&all);
	return ranked;
}
