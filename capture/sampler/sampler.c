#include "capture/sampler/sampler.h"

#include <fcntl.h>
#include <math.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "capture/sampler/members.h"

static const char *const resources[] = { "cpu", "memory", "io" };

void sampler_round_release(struct sampler_round *round)
{
	index_release(&round->by_membership);
	VEC_RELEASE(&round->readings);
}

void sampler_limits_release(struct sampler_limits *limits)
{
	limit_cache_release(&limits->memory);
	limit_cache_release(&limits->cpu);
}

void sampler_release(struct sampler *p)
{
	ARRAY_EACH(file, p->files)
		fd_release(file);
	buf_release(&p->membership);
	cgroup_release(&p->cgroup);
	VEC_RELEASE(&p->blocked);
	*p = (struct sampler){ 0 };
}

static void open_file(struct sampler *p, enum sampler_file id, const char *folder, const char *name)
{
	if (*folder && p->files[id] <= 0)
		ignore_result(io_open(AT_FDCWD, path_format("%s/%s", folder, name).text, O_RDONLY,
				      &p->files[id], ERR_IGNORED));
}

static void open_memory(struct sampler *p, enum sampler_file use, const char *folder)
{
	open_file(p, use, folder,
		  p->cgroup.places[CGROUP_MEMORY].mount ? "memory.usage_in_bytes"
							: "memory.current");
	open_file(p, use + 1, folder, "memory.stat");
}

static void follow_memory_limit(struct sampler *p, struct limit_cache *cache)
{
	const struct cgroup_limit limit = cgroup_memory_limit_cached(&p->cgroup, cache);

	p->memory_max = limit.is_set ? limit.max : p->host_memory;
	if (strlen(limit.folder.text) != p->memory_limit_at) {
		fd_release(&p->files[SAMPLER_LIMITED_USE]);
		fd_release(&p->files[SAMPLER_LIMITED_STAT]);
		p->memory_limit_at = strlen(limit.folder.text);
	}
	/* A cgroup's own use is sampled in any case. */
	if (p->process > 0 ||
	    strcmp(limit.folder.text, cgroup_folder(&p->cgroup, CGROUP_MEMORY).text) != 0)
		open_memory(p, SAMPLER_LIMITED_USE, limit.folder.text);
}

static void follow_cpu_limit(struct sampler *p, struct limit_cache *cache)
{
	const struct cgroup_limit limit = cgroup_cpu_limit_cached(&p->cgroup, cache);

	if (strlen(limit.folder.text) != p->cpu_limit_at) {
		fd_release(&p->files[SAMPLER_THROTTLING]);
		p->cpu_limit_at = strlen(limit.folder.text);
	}
	open_file(p, SAMPLER_THROTTLING, limit.folder.text, "cpu.stat");
}

void sampler_refresh(struct sampler *p, struct sampler_limits *limits)
{
	const struct cgroup *g = &p->cgroup;
	const struct path memory = cgroup_folder(g, CGROUP_MEMORY);

	follow_memory_limit(p, &limits->memory);
	follow_cpu_limit(p, &limits->cpu);
	open_file(p, SAMPLER_EVENTS, memory.text,
		  g->places[CGROUP_MEMORY].mount ? "memory.oom_control" : "memory.events");
	if (p->process > 0)
		return;
	open_file(p, SAMPLER_CPU_USE, cgroup_folder(g, CGROUP_UNIFIED).text, "cpu.stat");
	open_file(p, SAMPLER_CPU_USE, cgroup_folder(g, CGROUP_CPUACCT).text, "cpuacct.usage");
	open_memory(p, SAMPLER_MEMORY_USE, memory.text);
	open_file(p, SAMPLER_TASKS, cgroup_folder(g, CGROUP_PIDS).text, "pids.current");
}

static void open_cgroup_files(struct sampler *p, struct sampler_limits *limits)
{
	struct sysinfo host = { 0 };

	sysinfo(&host);
	p->host_memory = (uint64_t)host.totalram * host.mem_unit;
	for (unsigned i = 0; i < ARRAY_LEN(resources); i++) {
		open_file(p, SAMPLER_CPU_PRESSURE + i,
			  cgroup_folder(&p->cgroup, CGROUP_UNIFIED).text,
			  path_format("%s.pressure", resources[i]).text);
		open_file(p, SAMPLER_CPU_PRESSURE + i, p->process > 0 ? "/proc/pressure" : "",
			  resources[i]);
	}
	sampler_refresh(p, limits);
}

bool sampler_open_cgroup(struct sampler *p, const char *path, struct sampler_limits *limits,
			 struct err *e)
{
	sampler_release(p);
	if (!cgroup_open_path(&p->cgroup, path, e))
		return false;
	open_cgroup_files(p, limits);
	return p->files[SAMPLER_CPU_USE] > 0 || p->files[SAMPLER_MEMORY_USE] > 0 ||
	       err_set(e, ENOENT, "there is no cgroup %s", path);
}

static bool read_membership(const struct sampler *p, struct buf *out)
{
	const int fd = p->files[SAMPLER_MEMBERSHIP];

	return fd > 0 && lseek(fd, 0, SEEK_SET) == 0 &&
	       io_read_rest(fd, MIB, UNLIMITED, out, ERR_IGNORED);
}

bool sampler_open_process(struct sampler *p, int dir, struct sampler_limits *limits, struct err *e)
{
	sampler_release(p);
	p->process = dir;
	if (io_open(dir, "cgroup", O_RDONLY, &p->files[SAMPLER_MEMBERSHIP], ERR_IGNORED) &&
	    read_membership(p, &p->membership))
		ignore_result(cgroup_open(&p->cgroup, dir, ERR_IGNORED));
	open_cgroup_files(p, limits);
	ignore_result(
		io_open(dir, "fd", O_RDONLY | O_DIRECTORY, &p->files[SAMPLER_FDS], ERR_IGNORED));
	return io_open(dir, "stat", O_RDONLY, &p->files[SAMPLER_STAT], e);
}

bool sampler_has_moved(const struct sampler *p)
{
	SCOPED(buf) now = { 0 };

	return read_membership(p, &now) && !span_equal(buf_span(&now), buf_span(&p->membership));
}

struct text {
	uint8_t bytes[4096];
};

static struct span read_file(struct sampler *p, enum sampler_file id, struct text *into)
{
	const ssize_t len =
		p->files[id] > 0 ? pread(p->files[id], into->bytes, sizeof into->bytes, 0) : 0;

	/* The cgroup was removed, or the controller turned off. A poll would wake us for ever. */
	if (len < 0 && errno == ENODEV)
		fd_release(&p->files[id]);
	return SPAN(into->bytes, (size_t)MAX(len, 0));
}

/* The number after `key`, times `unit`; UNLIMITED if there is none. */
static uint64_t number_at(struct span text, const char *key, uint64_t unit)
{
	struct span value = span_field(text, key);
	uint64_t number = 0;

	return span_to_u64(span_word(&value), 10, &number) ? number * unit : UNLIMITED;
}

static uint64_t read_memory(struct sampler *p, enum sampler_file use, struct text *t)
{
	const uint64_t used = number_at(read_file(p, use, t), "", 1);
	const char *cache =
		p->cgroup.places[CGROUP_MEMORY].mount ? "total_inactive_file " : "inactive_file ";

	return used == UNLIMITED
		       ? UNLIMITED
		       : subtract_capped(used, status_first(read_file(p, use + 1, t), cache));
}

static float level(uint64_t value)
{
	return value == UNLIMITED ? NAN : (float)value;
}

static float share(uint64_t part_before, uint64_t part, uint64_t whole_before, uint64_t whole)
{
	if (part == UNLIMITED || part < part_before || whole == UNLIMITED || whole < whole_before)
		return NAN;
	return whole == whole_before ? 0
				     : (float)(100 * (double)(part - part_before) /
					       (double)(whole - whole_before));
}

static struct group_reading read_group(struct sampler *p, struct text *t)
{
	const struct span throttling = read_file(p, SAMPLER_THROTTLING, t);
	struct group_reading now = {
		.at_ns = clock_now(),
		.periods = number_at(throttling, "nr_periods ", 1),
		.throttled_periods = number_at(throttling, "nr_throttled ", 1),
		.throttled_ns = MIN(number_at(throttling, "throttled_usec ", 1000),
				    number_at(throttling, "throttled_time ", 1)),
		.memory_limit_at = p->memory_limit_at,
		.cpu_limit_at = p->cpu_limit_at,
	};

	for (unsigned i = 0; i < ARRAY_LEN(resources); i++) {
		struct span some = span_field(read_file(p, SAMPLER_CPU_PRESSURE + i, t), "some ");
		now.stalled_ns[i] = number_at(span_cut_last(&some, '='), "", 1000);
	}
	now.limited_use = read_memory(p, SAMPLER_LIMITED_USE, t);
	return now;
}

static struct group_reading read_group_once(struct sampler *p, struct sampler_round *round,
					    struct text *t)
{
	struct group_reading *shared =
		p->membership.len > 0 ? INDEX_ENTRY(&round->by_membership, &round->readings,
						    buf_span(&p->membership))
				      : NULL;

	if (!shared)
		return read_group(p, t);
	if (shared->at_ns == 0 || shared->memory_limit_at != p->memory_limit_at ||
	    shared->cpu_limit_at != p->cpu_limit_at)
		*shared = read_group(p, t);
	return *shared;
}

static void add_group_metrics(struct sampler *p, struct group_reading now, struct sample *s)
{
	const struct group_reading was = p->last_group;
	const float limited = p->files[SAMPLER_LIMITED_USE] > 0 ? level(now.limited_use)
								: s->values[METRIC_MEMORY];

	s->values[METRIC_MEMORY_SHARE] = 100 * limited / (float)MAX(p->memory_max, 1);
	p->last_group = now;
	if (was.at_ns == 0)
		return;
	for (unsigned i = 0; i < ARRAY_LEN(resources); i++)
		s->values[METRIC_CPU_PRESSURE + i] =
			share(was.stalled_ns[i], now.stalled_ns[i], was.at_ns, now.at_ns);
	if (was.cpu_limit_at != now.cpu_limit_at)
		return;
	/* The kernel adds up the time of all CPUs, and none is throttled outside such a period. */
	const float by_time = share(was.throttled_ns, now.throttled_ns, was.at_ns, now.at_ns);
	const float by_periods =
		share(was.throttled_periods, now.throttled_periods, was.periods, now.periods);
	s->values[METRIC_THROTTLED] = MIN(by_time, by_periods);
}

static void add_cpu(struct sampler *p, uint64_t cpu_ns, struct sample *s)
{
	if (p->last_at_ns > 0)
		s->values[METRIC_CPU] =
			share(p->last_cpu_ns, cpu_ns, p->last_at_ns, s->monotonic_ns);
	p->last_at_ns = s->monotonic_ns;
	p->last_cpu_ns = cpu_ns;
}

static bool sample_process(struct sampler *p, struct sample *s, struct text *t)
{
	const struct span stat = read_file(p, SAMPLER_STAT, t);
	const uint64_t threads = stat_number(stat, STAT_THREADS);

	if (stat.len == 0 || (threads <= 1 && span_only(stat_word(stat, STAT_STATE), "ZX")))
		return false;
	s->values[METRIC_MEMORY] =
		level(stat_number(stat, STAT_RESIDENT_PAGES) * (uint64_t)getpagesize());
	s->values[METRIC_THREADS] = level(threads);
	s->values[METRIC_FDS] =
		level(p->files[SAMPLER_FDS] > 0 ? count_fds(p->files[SAMPLER_FDS]) : UNLIMITED);
	add_cpu(p, stat_cpu_ns(stat), s);
	return true;
}

static bool sample_cgroup(struct sampler *p, struct sample *s, struct text *t)
{
	const bool had_cpu = p->files[SAMPLER_CPU_USE] > 0;
	const uint64_t memory = read_memory(p, SAMPLER_MEMORY_USE, t);
	const struct span use = read_file(p, SAMPLER_CPU_USE, t);

	if (had_cpu ? use.len == 0 : memory == UNLIMITED)
		return false;
	add_cpu(p, MIN(number_at(use, "usage_usec ", 1000), number_at(use, "", 1)), s);
	s->values[METRIC_MEMORY] = level(memory);
	s->values[METRIC_THREADS] = level(number_at(read_file(p, SAMPLER_TASKS, t), "", 1));
	return true;
}

/* Adds the process's threads that are in state D to `out`. Returns the longest time in that state.
 */
static uint64_t track_blocked(const struct sampler *p, int dir, uint64_t now,
			      struct blocked_threads *out)
{
	SCOPED(ids) blocked = { 0 };
	uint64_t longest = 0;

	list_blocked(dir, &blocked);
	VEC_EACH(tid, &blocked) {
		struct blocked_thread thread = { (uint64_t)*tid, now };
		const struct blocked_thread *known = VEC_FLOOR(&p->blocked, tid, thread.tid);
		thread = known && known->tid == thread.tid ? *known : thread;
		ignore_result(VEC_PUSH(out, ERR_IGNORED, thread));
		longest = MAX(longest, now - thread.since_ns);
	}
	return longest;
}

static int by_tid(const void *a, const void *b)
{
	return compare_u64(((const struct blocked_thread *)a)->tid,
			   ((const struct blocked_thread *)b)->tid);
}

static void sample_costly(struct sampler *p, uint32_t costly, struct sample *s)
{
	const bool wants_blocked = costly >> METRIC_BLOCKED & 1,
		   wants_fds = costly >> METRIC_FDS & 1 && p->process == 0;
	SCOPED(ids) members = { 0 };
	uint64_t fds = 0, blocked_ns = 0;

	if (!wants_blocked && !wants_fds)
		return;
	struct blocked_threads since = { 0 };
	if (p->process > 0)
		blocked_ns = track_blocked(p, p->process, s->monotonic_ns, &since);
	else
		members_list(&p->cgroup, &members);
	VEC_EACH(pid, &members) {
		SCOPED_FD int dir = 0;
		if (!io_open(AT_FDCWD, path_format("/proc/%d", *pid).text, O_PATH | O_DIRECTORY,
			     &dir, ERR_IGNORED))
			continue;
		const uint64_t its_fds = wants_fds ? member_measure(dir, METRIC_FDS) : 0;
		const uint64_t its_block =
			wants_blocked ? track_blocked(p, dir, s->monotonic_ns, &since) : 0;
		fds = MAX(fds, its_fds);
		blocked_ns = MAX(blocked_ns, its_block);
	}
	VEC_SORT(&since, by_tid);
	VEC_RELEASE(&p->blocked);
	p->blocked = since;
	s->values[METRIC_FDS] = wants_fds ? level(fds) : s->values[METRIC_FDS];
	s->values[METRIC_BLOCKED] =
		wants_blocked ? (float)((double)blocked_ns / (double)SECOND) : NAN;
}

bool sampler_sample(struct sampler *p, uint32_t costly, struct sampler_round *round,
		    struct sample *out)
{
	struct sample s = { .monotonic_ns = clock_now() };
	struct text t;

	ARRAY_EACH(value, s.values)
		*value = NAN;
	if (!(p->process > 0 ? sample_process(p, &s, &t) : sample_cgroup(p, &s, &t)))
		return false;
	add_group_metrics(p, read_group_once(p, round, &t), &s);
	sample_costly(p, costly, &s);
	*out = s;
	return true;
}

uint64_t sampler_oom_kills(struct sampler *p)
{
	struct text t;
	const uint64_t kills = number_at(read_file(p, SAMPLER_EVENTS, &t), "oom_kill ", 1);

	/* Under v1, that count leaves out the groups beneath. */
	return kills != UNLIMITED && p->process == 0 && p->cgroup.places[CGROUP_MEMORY].mount
		       ? cgroup_oom_kills(&p->cgroup)
		       : kills;
}

int sampler_notify_pressure(const struct sampler *p, enum metric m, double percent)
{
	/* Without CAP_SYS_RESOURCE, a window must be a multiple of two seconds. */
	for (uint64_t window_us = 1000000; window_us <= 2000000; window_us *= 2) {
		const struct phrase request = phrase_format(
			"some %.0f %lu", MAX(percent / 100 * (double)window_us, 1), window_us);
		SCOPED_FD int fd = 0;
		if (p->files[SAMPLER_CPU_PRESSURE + m - METRIC_CPU_PRESSURE] > 0 &&
		    io_open(AT_FDCWD,
			    path_format("/proc/self/fd/%d",
					p->files[SAMPLER_CPU_PRESSURE + m - METRIC_CPU_PRESSURE])
				    .text,
			    O_RDWR | O_NONBLOCK, &fd, ERR_IGNORED) &&
		    io_write(fd, SPAN(request.text, strlen(request.text) + 1), ERR_IGNORED))
			return TAKE(fd);
	}
	return 0;
}
