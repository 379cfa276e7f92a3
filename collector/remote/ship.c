#include "collector/remote/ship.h"

#include <sys/file.h>

#include "base/sys/clock.h"
#include "bundle/hash.h"
#include "collector/audit.h"
#include "collector/remote/upload.h"
#include "collector/store/state.h"

#define FIRST_PAUSE (1 * SECOND)
#define LOCK_PATIENCE (10 * MINUTE)
enum { ATTEMPTS = 6, MARK_LEN = 16 };
/* One bundle that the remote will never take must not hold the others back; these say it is down.
 */
enum { FAILURES_IN_A_ROW_MAX = 4 };

struct voyage {
	const struct shipping *orders;
	struct store store;
	int lock;
	struct phrase mark; /* this remote's key in a bundle's record */
	bool knows_remote, is_atomic;
};

static void voyage_release(struct voyage *v)
{
	fd_release(&v->lock);
	store_release(&v->store);
}

static bool is_marked(const struct voyage *v, const char *name)
{
	json_auto_t *record = state_read_one(&v->store, STATE_SHIPPED, name);

	return json_at(record, v->mark.text) != NULL;
}

static bool mark(const struct voyage *v, const char *name, struct err *e)
{
	SCOPED(state_record) record = { 0 };

	if (!state_record_open(&record, &v->store, STATE_SHIPPED, name, e))
		return false;
	json_put_bool(record.json, v->mark.text, true);
	return state_write(record.fd, record.json, e);
}

static bool attempt(struct voyage *v, struct upload *u, struct err *e)
{
	v->knows_remote = v->knows_remote || remote_is_atomic(u->remote, &v->is_atomic, e);
	u->is_atomic = v->is_atomic;
	return v->knows_remote && upload_bundle(u, e);
}

static bool ship_one(struct voyage *v, const struct stored *b, unsigned attempts, struct err *e)
{
	const struct shipping *s = v->orders;
	const struct path shown = remote_shown(s->remote, b->name);
	SCOPED_FD int fd = 0;
	struct file_id file;

	if (!store_open_file(&v->store, b->name, &fd, e))
		return e->code == ENOENT; /* retention has been here since we listed it */
	if (!io_lock(fd, LOCK_SH, deadline_in(LOCK_PATIENCE), e) || !io_identify(fd, "", &file, e))
		return false;
	struct upload u = { s->remote, b->name, fd, file.size };
	for (unsigned failures = 0; !attempt(v, &u, e); failures++) {
		if (e->code == EEXIST || e->code == ERR_USAGE || failures + 1 == attempts)
			return err_about(e, "%s", shown.text);
		s->notify(path_format("%s: %s; trying again in %s", b->name, e->text,
				      duration_phrase(FIRST_PAUSE << failures).text)
				  .text);
		clock_sleep(FIRST_PAUSE << failures);
	}
	audit_record("upload", b->short_id, path_format("%s/%s", v->store.path.text, b->name).text,
		     shown.text);
	s->report(s->context, shown.text, file.size);
	return mark(v, b->name, e);
}

bool ship_store(const struct shipping *s, struct err *e)
{
	SCOPED(voyage) v = { .orders = s };
	SCOPED(inventory) bundles = { 0 };
	size_t left = 0, failures_in_a_row = 0;

	span_copy(span_of(hash_of(span_of(remote_path(s->remote, ".").text)).hex), v.mark.text,
		  MARK_LEN + 1);
	if (!store_open(&v.store, s->home->store.text, e))
		return e->code == ENOENT;
	if (!store_make_state(&v.store, e) ||
	    !state_open_folder(&v.store, STATE_SHIPPED, &v.lock, e))
		return false;
	if (!io_lock(v.lock, LOCK_EX, deadline_in(LOCK_PATIENCE), e))
		return err_about(e, "another 'inquest ship' is at work on this store");
	if (!store_list(&v.store, &bundles, e))
		return false;
	VEC_EACH(b, &bundles) {
		if (is_marked(&v, b->name))
			continue;
		if (failures_in_a_row < FAILURES_IN_A_ROW_MAX &&
		    ship_one(&v, b, failures_in_a_row > 0 ? 1 : ATTEMPTS, e)) {
			failures_in_a_row = 0;
			continue;
		}
		if (e->code == ERR_USAGE)
			return false;
		if (failures_in_a_row < FAILURES_IN_A_ROW_MAX)
			s->notify(e->text);
		failures_in_a_row += e->code != EEXIST;
		left++;
	}
	return left == 0 || err_set(e, EIO,
				    "%zu of the store's bundles are not shipped; they stay in it, "
				    "so run 'inquest ship' again",
				    left);
}
