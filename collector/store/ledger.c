#include "collector/store/ledger.h"

#include <sys/file.h>

#include "base/sys/clock.h"

#define LOCK_TIMEOUT (10 * SECOND)

void claim_release(struct claim *c)
{
	if (c->fd > 0)
		unlinkat(c->folder, c->id, 0);
	fd_release(&c->fd);
	fd_release(&c->folder);
	json_decref(TAKE(c->json));
}

/* It is held briefly, never while the store's own lock is waited for. */
static bool lock_ledger(int folder, int *lock, struct err *e)
{
	return io_open(folder, ".", O_RDONLY | O_DIRECTORY, lock, e) &&
	       io_lock(*lock, LOCK_EX, deadline_in(LOCK_TIMEOUT), e);
}

bool claim_open(struct claim *c, const struct store *s, const char *id, json_t *about,
		struct err *e)
{
	SCOPED_FD int lock = 0;
	span_copy(span_of(id), c->id, sizeof c->id);
	c->json = json_incref(about);
	return state_open_folder(s, STATE_ACTIVE, &c->folder, e) &&
	       lock_ledger(c->folder, &lock, e) &&
	       io_open(c->folder, id, O_RDWR | O_CREAT | O_EXCL, &c->fd, e) &&
	       io_lock(c->fd, LOCK_EX, 0, e) && state_write(c->fd, c->json, e);
}

static json_t *read_locked(int folder, const char *own_id)
{
	SCOPED(strings) names = { 0 };
	json_t *records = json_array();
	ignore_result(io_list(folder, ".", STORE_ENTRIES_MAX, &names, ERR_IGNORED));
	VEC_EACH(name, &names) {
		SCOPED_FD int fd = 0;
		if (strcmp(*name, own_id) == 0 ||
		    !io_open(folder, *name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &fd, ERR_IGNORED))
			continue;
		if (flock(fd, LOCK_SH | LOCK_NB) == 0)
			unlinkat(folder, *name, 0);
		else
			json_array_append_new(records, state_read(fd));
	}
	return records;
}

json_t *ledger_read(const struct store *s, const struct claim *c)
{
	SCOPED_FD int folder = 0;
	SCOPED_FD int lock = 0;
	if (!state_open_folder(s, STATE_ACTIVE, &folder, ERR_IGNORED) ||
	    !lock_ledger(folder, &lock, ERR_IGNORED))
		return NULL;
	return read_locked(folder, c ? c->id : "");
}

struct claimed ledger_sum(const json_t *records)
{
	struct claimed sum = { .count = json_array_size(records) };
	JSON_EACH(record, records) {
		sum.disk_bytes += json_count_or(record, "disk_bytes", 0);
		sum.unwritten_bytes += json_count_or(record, "unwritten_bytes", 0);
		sum.staging_bytes += json_count_or(record, "staging_bytes", 0);
	}
	return sum;
}

void claim_disk(struct claim *c, uint64_t bytes, uint64_t written_bytes)
{
	SCOPED_FD int lock = 0;
	json_put_count(c->json, "disk_bytes", bytes);
	json_put_count(c->json, "unwritten_bytes", subtract_capped(bytes, written_bytes));
	if (c->fd > 0 && lock_ledger(c->folder, &lock, ERR_IGNORED))
		ignore_result(state_write(c->fd, c->json, ERR_IGNORED));
}

bool claim_staging(struct claim *c, uint64_t bytes, uint64_t budget)
{
	SCOPED_FD int lock = 0;
	if (bytes > budget || c->fd <= 0)
		return bytes <= budget;
	if (!lock_ledger(c->folder, &lock, ERR_IGNORED))
		return false;
	json_auto_t *others = read_locked(c->folder, c->id);
	if (bytes > 0 && ledger_sum(others).staging_bytes > budget - bytes)
		return false;
	json_put_count(c->json, "staging_bytes", bytes);
	return state_write(c->fd, c->json, ERR_IGNORED);
}
