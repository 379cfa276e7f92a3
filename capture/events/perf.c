#include "capture/events/perf.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "capture/events/cpus.h"

#define ALL_RINGS (32 * MIB)
#define RING_MAX (4 * MIB)
#define RING_MIN (64 * KIB)
/* PERF_FORMAT_LOST is in Linux 6.0, whose headers we cannot count on. */
enum { FORMAT_LOST = 1 << 4 };

void perf_group_release(struct perf_group *g)
{
	VEC_EACH(ring, &g->rings)
		munmap(ring->area, ring->data_bytes + (size_t)getpagesize());
	VEC_EACH(fd, &g->fds)
		fd_release(fd);
	VEC_RELEASE(&g->rings);
	VEC_RELEASE(&g->fds);
	buf_release(&g->wrapped);
	g->lost = 0;
}

/* Headers before Linux 5.13 have no name for this bit of the word that holds the flags. */
#define INHERIT_THREAD (UINT64_C(1) << 35)
#define FLAGS_AT (offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t))

static uint64_t flags_of(const struct perf_event_attr *attr)
{
	return span_le(SPAN(attr, sizeof *attr), FLAGS_AT, sizeof(uint64_t));
}

static void set_flags(struct perf_event_attr *attr, uint64_t flags)
{
	store_le((uint8_t *)attr + FLAGS_AT, flags, sizeof flags);
}

void perf_inherit_threads(struct perf_event_attr *attr)
{
	attr->inherit = true;
	set_flags(attr, flags_of(attr) | INHERIT_THREAD);
}

static bool explain_refusal(struct err *e)
{
	const int cause = errno;
	uint64_t paranoia = 0;

	if (cause != EACCES && cause != EPERM)
		return cause == ENOSYS || cause == ENOENT
			       ? err_set(e, cause,
					 "this kernel or processor has no such perf event")
			       : err_errno(e, "perf_event_open");
	if (geteuid() != 0 &&
	    io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &paranoia))
		return err_set(e, EACCES,
			       "the kernel refuses it, as kernel.perf_event_paranoid is %lu; run "
			       "inquest as root, or lower that",
			       paranoia);
	return err_set(e, EACCES,
		       "the kernel refuses perf_event_open; it takes CAP_PERFMON or CAP_SYS_ADMIN, "
		       "and a seccomp filter that allows it");
}

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_open(struct perf_group *g, struct perf_event_attr attr, pid_t tid, int cpu, struct err *e)
{
	if (g->fds.len >= PERF_EVENTS_MAX)
		return err_set(
			e, E2BIG,
			"its threads need more than the limit of %d events, so some are left out",
			PERF_EVENTS_MAX);
	attr.size = sizeof attr;
	attr.disabled = attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	attr.read_format = FORMAT_LOST;
	SCOPED_FD int fd = open_event(&attr, tid, cpu);
	if (fd < 0 && errno == EINVAL) {
		attr.read_format = 0;
		fd = open_event(&attr, tid, cpu);
	}
	/* Before Linux 5.13, child processes inherit it too. perf_drain drops their records. */
	if (fd < 0 && errno == EINVAL && flags_of(&attr) & INHERIT_THREAD && g->pid > 0) {
		set_flags(&attr, flags_of(&attr) & ~INHERIT_THREAD);
		fd = open_event(&attr, tid, cpu);
	}
	return fd > 0 ? VEC_PUSH(&g->fds, e, TAKE(fd)) : explain_refusal(e);
}

static int last_fd(const struct perf_group *g)
{
	return g->fds.items[g->fds.len - 1];
}

static const struct perf_ring *find_ring(const struct perf_group *g, int owner)
{
	VEC_EACH(ring, &g->rings)
		if (ring->owner == owner)
			return ring;
	return NULL;
}

static bool add_ring(struct perf_group *g, int owner, size_t bytes, struct err *e)
{
	for (; bytes >= RING_MIN; bytes /= 2) {
		const size_t size = bytes + (size_t)getpagesize();
		uint8_t *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, last_fd(g), 0);
		if (area == MAP_FAILED)
			continue;
		if (VEC_PUSH(&g->rings, e, (struct perf_ring){ owner, last_fd(g), area, bytes }))
			return true;
		munmap(area, size);
		return false;
	}
	return err_errno(e, "cannot have a ring for its events (see kernel.perf_event_mlock_kb)");
}

bool perf_use_ring(struct perf_group *g, int owner, size_t bytes, struct err *e)
{
	const struct perf_ring *ring = find_ring(g, owner);

	if (!ring)
		return add_ring(g, owner, bytes, e);
	return ioctl(last_fd(g), PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 ||
	       err_errno(e, "cannot share a ring");
}

/* Each ring belongs to a dummy event of our own, so that it outlasts any traced thread. */
static bool add_cpu_rings(struct perf_group *g, struct err *e)
{
	const struct perf_event_attr idle = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = true };
	SCOPED(ids) cpus = { 0 };
	size_t bytes = RING_MAX;

	if (!cpus_list_online(&cpus, e))
		return false;
	while (bytes > RING_MIN && bytes * cpus.len > ALL_RINGS)
		bytes /= 2;
	VEC_EACH(cpu, &cpus)
		if (!find_ring(g, *cpu) &&
		    !(perf_open(g, idle, 0, *cpu, e) && add_ring(g, *cpu, bytes, e)))
			return false;
	return true;
}

bool perf_follow(struct perf_group *g, struct perf_event_attr attr, const char *filter,
		 const pid_t *tids, size_t count, struct err *e)
{
	perf_inherit_threads(&attr);
	if (!add_cpu_rings(g, e))
		return false;
	for (size_t i = 0; i < count; i++)
		VEC_EACH(ring, &g->rings) {
			if (!perf_open(g, attr, tids[i], ring->owner, e)) {
				if (e->code == ESRCH || e->code == ENODEV)
					continue;
				return false;
			}
			if (!perf_use_ring(g, ring->owner, ring->data_bytes, e) ||
			    (filter && ioctl(last_fd(g), PERF_EVENT_IOC_SET_FILTER, filter) != 0 &&
			     !err_errno(e, "cannot filter its events")))
				return false;
		}
	return true;
}

/* The bytes at `position`, which may go round the end of the ring. */
static struct span ring_bytes(struct perf_group *g, const struct perf_ring *ring, uint64_t position,
			      size_t len)
{
	const struct span data = SPAN(ring->area + getpagesize(), ring->data_bytes);
	const struct span first = span_slice(data, position % data.len, len);

	if (first.len == len)
		return first;
	buf_truncate(&g->wrapped, 0);
	buf_add(&g->wrapped, first);
	buf_add(&g->wrapped, span_slice(data, 0, len - first.len));
	return g->wrapped.failed ? (struct span){ 0 } : buf_span(&g->wrapped);
}

void perf_wait(const struct perf_group *g, uint64_t ns)
{
	SCOPED_FREE struct pollfd *rings = calloc(g->rings.len, sizeof *rings);
	const struct timespec timeout = timespec_of(ns);

	for (size_t n = 0; rings && n < g->rings.len; n++)
		rings[n] = (struct pollfd){ g->rings.items[n].fd, POLLIN };
	ppoll(rings, rings ? g->rings.len : 0, &timeout, NULL);
}

/* Each kind of record that we ask for begins with the id of its process. */
static bool is_of_process(const struct perf_group *g, struct perf_record r)
{
	return g->pid == 0 || span_le(r.body, 0, 4) == (uint64_t)g->pid;
}

void perf_drain(struct perf_group *g, void (*visit)(void *context, struct perf_record record),
		void *context)
{
	enum { HEADER_SIZE = sizeof(struct perf_event_header) };

	VEC_EACH(ring, &g->rings) {
		struct perf_event_mmap_page *control = (void *)ring->area;
		const uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
		for (uint64_t at = control->data_tail, size = 0; at < head;
		     at += MAX(size, HEADER_SIZE)) {
			size = span_le(ring_bytes(g, ring, at, HEADER_SIZE), 6, 2);
			const struct span bytes = ring_bytes(g, ring, at, size);
			const struct perf_record record = { (uint32_t)span_le(bytes, 0, 4),
							    (uint16_t)span_le(bytes, 4, 2),
							    span_from(bytes, HEADER_SIZE) };
			if (record.type == PERF_RECORD_LOST)
				g->lost += span_le(record.body, 8, 8);
			else if (is_of_process(g, record))
				visit(context, record);
		}
		__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
	}
}

void perf_enable(const struct perf_group *g, bool is_enabled)
{
	VEC_EACH(fd, &g->fds)
		ioctl(*fd, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static uint64_t sum_of(const struct perf_group *g, size_t field)
{
	uint64_t sum = 0;

	VEC_EACH(fd, &g->fds) {
		uint64_t fields[2] = { 0 };
		sum += read(*fd, fields, sizeof fields) > 0 ? fields[field] : 0;
	}
	return sum;
}

/* A ring reports a loss only with its next record, which may never come; so ask the events too. */
uint64_t perf_lost(const struct perf_group *g)
{
	const uint64_t counted = sum_of(g, 1);

	return MAX(counted, g->lost);
}

uint64_t perf_count(const struct perf_group *g)
{
	return sum_of(g, 0);
}
