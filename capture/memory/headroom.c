#include "capture/memory/headroom.h"

#include "base/sys/clock.h"
#include "bundle/elf/arch.h"

/* Left for the kernel's readahead, and for the process itself. */
#define MARGIN (256 * KIB)
#define CREDIT_MAX (4 * MIB)
#define REFUSAL_TIME (100 * MILLISECOND)

#define NO_ROOM "its cgroup or the host has no room for its pages that are in swap"

struct room {
	uint64_t memory_bytes;
	uint64_t swap_bytes; /* that other pages can be moved to */
	uint64_t both_bytes; /* in the two together */
};

void headroom_release(struct headroom *h)
{
	cgroup_release(&h->cgroup);
}

/* A limit that is not set, or not there, is UNLIMITED. */
static uint64_t number_in(int dir, const char *name)
{
	uint64_t value = 0;

	return io_read_number(dir, name, &value) ? value : UNLIMITED;
}

static uint64_t room_under(int dir, const char *limit_name, const char *usage_name, uint64_t cache)
{
	const uint64_t limit = number_in(dir, limit_name);

	if (limit == UNLIMITED)
		return UNLIMITED;
	return subtract_capped(limit, subtract_capped(number_in(dir, usage_name), cache));
}

/* The page cache that is easy to drop. */
static uint64_t cache_in(int dir, const char *inactive_key, const char *dirty_key)
{
	SCOPED(buf) stat = { 0 };

	ignore_result(io_read_file(dir, "memory.stat", MIB, &stat, ERR_IGNORED));
	return subtract_capped(status_first(buf_span(&stat), inactive_key),
			       status_first(buf_span(&stat), dirty_key));
}

static void narrow(uint64_t *room, uint64_t other)
{
	*room = MIN(*room, other);
}

/* Above a `high` limit a process is not killed, but all but stopped. */
static void narrow_by_v2(struct room *r, int dir)
{
	const uint64_t cache = cache_in(dir, "inactive_file ", "file_dirty ");

	narrow(&r->memory_bytes, room_under(dir, "memory.max", "memory.current", cache));
	narrow(&r->memory_bytes, room_under(dir, "memory.high", "memory.current", cache));
	narrow(&r->swap_bytes, room_under(dir, "memory.swap.max", "memory.swap.current", 0));
	narrow(&r->swap_bytes, room_under(dir, "memory.swap.high", "memory.swap.current", 0));
}

static void narrow_by_v1(struct room *r, int dir)
{
	const uint64_t cache = cache_in(dir, "total_inactive_file ", "total_dirty ");

	narrow(&r->memory_bytes,
	       room_under(dir, "memory.limit_in_bytes", "memory.usage_in_bytes", cache));
	narrow(&r->both_bytes, room_under(dir, "memory.memsw.limit_in_bytes",
					  "memory.memsw.usage_in_bytes", cache));
}

static struct room room_on_host(void)
{
	SCOPED(buf) info = { 0 };

	ignore_result(io_read_file(AT_FDCWD, "/proc/meminfo", MIB, &info, ERR_IGNORED));
	return (struct room){ status_first(buf_span(&info), "MemAvailable:") * KIB,
			      status_first(buf_span(&info), "SwapFree:") * KIB, UNLIMITED };
}

/* With a swappiness of 0, a cgroup at its limit kills rather than swaps. */
static bool will_swap(const struct cgroup *g)
{
	const struct path file =
		g->places[CGROUP_MEMORY].mount
			? path_format("%s/memory.swappiness", cgroup_folder(g, CGROUP_MEMORY).text)
			: path_format("/proc/sys/vm/swappiness");

	return number_in(AT_FDCWD, file.text) != 0;
}

static struct room measure(struct headroom *h)
{
	if (!h->is_located)
		h->is_located = cgroup_open(&h->cgroup, h->dir, ERR_IGNORED);
	const bool is_v1 = h->cgroup.places[CGROUP_MEMORY].mount != NULL;
	const struct cgroup_place *place =
		&h->cgroup.places[is_v1 ? CGROUP_MEMORY : CGROUP_UNIFIED];
	struct room least = room_on_host();

	for (struct span path = span_of(place->path); place->mount; span_cut_last(&path, '/')) {
		SCOPED_FD int dir = 0;
		if (io_open(AT_FDCWD, path_format("%s%.*s", place->mount, SPAN_ARG(path)).text,
			    O_PATH | O_DIRECTORY, &dir, ERR_IGNORED))
			(is_v1 ? narrow_by_v1 : narrow_by_v2)(&least, dir);
		if (path.len == 0)
			break;
	}
	narrow(&least.both_bytes,
	       least.memory_bytes + (will_swap(&h->cgroup) ? least.swap_bytes : 0));
	narrow(&least.memory_bytes, least.both_bytes);
	return least;
}

uint64_t headroom_bytes(struct headroom *h)
{
	pthread_mutex_lock(&h->lock);
	const struct room room = measure(h);
	pthread_mutex_unlock(&h->lock);
	return room.memory_bytes;
}

static uint64_t with_margin(uint64_t bytes)
{
	return bytes + bytes / 8 + 4 * MARGIN;
}

/*
 * A page that is read back keeps its place in swap. And once memory is full, each such page pushes
 * out another, which may be one that we have yet to read: in the end, every page may be charged.
 */
bool headroom_check(struct headroom *h, uint64_t charged_bytes, uint64_t total_bytes, struct err *e)
{
	if (charged_bytes == 0)
		return true;
	pthread_mutex_lock(&h->lock);
	const struct room room = measure(h);
	pthread_mutex_unlock(&h->lock);
	return with_margin(charged_bytes) <= room.memory_bytes ||
	       with_margin(total_bytes) <= room.both_bytes ||
	       err_set(e, ENOMEM,
		       "reading it would bring %s into memory, from swap or as new pages, and its "
		       "cgroup or the host has room for %s",
		       size_phrase(charged_bytes).text, size_phrase(room.memory_bytes).text);
}

bool headroom_spend(struct headroom *h, uint64_t bytes, struct err *e)
{
	pthread_mutex_lock(&h->lock);
	if (bytes > h->credit_bytes && deadline_passed(h->refused_until)) {
		/* Others draw on the same room, and reads that are under way do not show yet. */
		h->credit_bytes = MIN(subtract_capped(measure(h).both_bytes, MARGIN) / 2,
				      MAX(bytes, CREDIT_MAX));
		if (bytes > h->credit_bytes)
			h->refused_until = deadline_in(REFUSAL_TIME);
	}
	const bool fits = bytes <= h->credit_bytes;
	h->credit_bytes -= fits ? bytes : 0;
	pthread_mutex_unlock(&h->lock);
	return fits || err_set(e, ENOMEM, NO_ROOM);
}

/* For pages that the kernel or the process will touch, any of which may be in swap. */
static bool check_touch(const struct process *p, uint64_t bytes, struct err *e)
{
	SCOPED(headroom) h = HEADROOM_OF(p);
	const uint64_t charged = MIN(bytes, process_status(p, "VmSwap:") * KIB);

	return charged == 0 || charged <= measure(&h).both_bytes || err_set(e, ENOMEM, NO_ROOM);
}

bool headroom_check_stop(const struct process *p, struct err *e)
{
	return check_touch(p, process_status(p, "Threads:") * 2 * host_page_bytes(), e);
}

bool headroom_check_arguments(const struct process *p, struct err *e)
{
	SCOPED(buf) stat = { 0 };

	if (process_status(p, "VmSwap:") == 0 ||
	    !io_read_file(p->dir, path_format("task/%d/stat", p->tid).text, 4 * KIB, &stat,
			  ERR_IGNORED))
		return true;
	const uint64_t len = subtract_capped(stat_number(buf_span(&stat), STAT_ENVIRONMENT_END),
					     stat_number(buf_span(&stat), STAT_ARGUMENTS_START));
	return check_touch(p, round_up(len, host_page_bytes()) + host_page_bytes(), e);
}
