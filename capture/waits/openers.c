#include "capture/waits/openers.h"

#include <sodium.h>

#include "base/sys/clock.h"

enum { OPENERS_MAX = 1 << 19 };
#define LISTING_TIME (1 * SECOND)

void openers_release(struct openers *o)
{
	VEC_RELEASE(&o->all);
}

static uint64_t key_of(const char *target)
{
	static const uint8_t seed[crypto_shorthash_KEYBYTES];
	uint8_t hash[crypto_shorthash_BYTES];

	crypto_shorthash(hash, (const uint8_t *)target, strlen(target), seed);
	return span_le(SPAN_OF_ARRAY(hash), 0, sizeof(uint64_t));
}

static void list_descriptors(struct openers *o, pid_t pid, uint64_t deadline)
{
	SCOPED_FD int dir = 0;
	SCOPED(ids) fds = { 0 };
	struct path target;
	struct err e;

	if (!io_open(AT_FDCWD, path_format("/proc/%d/fd", pid).text, O_RDONLY, &dir, &e) ||
	    !ids_list(dir, ".", OPENERS_MAX, &fds, &e)) {
		o->is_partial = o->is_partial || (e.code != ENOENT && e.code != ESRCH);
		return;
	}
	VEC_EACH(fd, &fds) {
		if (o->all.len == OPENERS_MAX || deadline_passed(deadline)) {
			o->is_partial = true;
			return;
		}
		if (io_read_link(dir, phrase_format("%d", *fd).text, &target, &e) &&
		    !VEC_PUSH(&o->all, &e, (struct opener){ key_of(target.text), pid, *fd }))
			o->is_partial = true;
	}
}

static int by_key(const void *a, const void *b)
{
	const struct opener *x = a, *y = b;

	return x->key != y->key ? compare_u64(x->key, y->key) : x->pid - y->pid;
}

static void list_all(struct openers *o)
{
	const uint64_t deadline = deadline_in(LISTING_TIME);
	SCOPED(ids) pids = { 0 };

	o->was_listed = true;
	o->is_partial = !ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &pids, ERR_IGNORED);
	VEC_EACH(pid, &pids)
		if (deadline_passed(deadline))
			o->is_partial = true;
		else if (*pid != getpid())
			list_descriptors(o, *pid, deadline);
	VEC_SORT(&o->all, by_key);
}

struct opener_range openers_of(struct openers *o, const char *target)
{
	const uint64_t key = key_of(target);
	struct opener_range range = { 0 };

	if (!o->was_listed)
		list_all(o);
	const struct opener *last = VEC_FLOOR(&o->all, key, key);
	for (size_t n = last ? (size_t)(last - o->all.items) + 1 : 0;
	     n > 0 && o->all.items[n - 1].key == key; n--)
		range = (struct opener_range){ &o->all.items[n - 1], range.len + 1 };
	return range;
}

bool opener_may(const struct opener *opener, mode_t access)
{
	struct stat link;

	return lstat(path_format("/proc/%d/fd/%d", opener->pid, opener->fd).text, &link) == 0 &&
	       link.st_mode & access;
}

bool opener_has_lock(const struct opener *opener)
{
	SCOPED(buf) info = { 0 };

	ignore_result(io_read_file(AT_FDCWD,
				   path_format("/proc/%d/fdinfo/%d", opener->pid, opener->fd).text,
				   64 * KIB, &info, ERR_IGNORED));
	return span_field(buf_span(&info), "lock:").len > 0;
}
