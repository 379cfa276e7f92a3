#include "collector/store/spool.h"

#include <sys/file.h>

#include "base/sys/draft.h"
#include "bundle/hash.h"
#include "bundle/reader.h"
#include "capture/cgroup.h"
#include "collector/audit.h"
#include "collector/store/ages.h"
#include "collector/store/quota.h"
#include "collector/store/removal.h"
#include "collector/store/repeats.h"
#include "collector/store/reserve.h"

enum { SHARE_OF_MEMORY = 8 };

/* Each store has a spool of its own, in a directory in which no other user can make a name. */
static bool locate(const struct home *h, struct path *out, struct err *e)
{
	const char *run = geteuid() == 0 ? "/run" : getenv("XDG_RUNTIME_DIR");

	if (!run || run[0] != '/')
		return err_set(e, ENOENT, "XDG_RUNTIME_DIR names no directory for a spool");
	*out = path_format("%s/inquest-spool/%.16s", run,
			   hash_of(span_of(path_absolute(h->store.text).text)).hex);
	return true;
}

bool spool_open(struct store *spool, const struct home *h, struct err *e)
{
	struct path path;

	return locate(h, &path, e) && store_open(spool, path.text, e);
}

bool spool_create(struct store *spool, const struct home *h, struct err *e)
{
	SCOPED(inventory) waiting = { 0 };
	struct path path;

	if (!locate(h, &path, e) || !io_make_folders(path.text, 0700, e) ||
	    !store_open(spool, path.text, e) || !store_make_state(spool, e) ||
	    !store_list(spool, &waiting, e))
		return false;
	const uint64_t memory = add_capped(memory_available(), inventory_size(&waiting));
	spool->spool_max_bytes = MAX(MIN(memory / SHARE_OF_MEMORY, SPOOL_MAX), MIB);
	return true;
}

static bool copy_within_limits(const struct retention *r, const struct stored *b,
			       const struct label *label, int from, struct err *e)
{
	SCOPED(claim) claim = { 0 };
	SCOPED(draft) copy = { 0 };
	SCOPED(quota) quota = { *r, &claim, .purpose = FOR_BULK };

	store_program_name(span_of(b->program), quota.program);
	ignore_result(claim_open(&claim, r->store, label, ERR_IGNORED));
	return draft_open(&copy, r->store->dir, 0600, e) &&
	       quota_grow(&quota, b->size, b->size, e) && io_copy(from, 0, b->size, copy.fd, e) &&
	       store_adopt_file(r->store, copy.fd, b->time_ns, e) &&
	       draft_publish(&copy, b->name, DRAFT_NEW, e);
}

static bool copy(const struct retention *r, const struct stored *b, const struct label *label,
		 int from, struct err *e)
{
	struct file_id copied;

	/* An earlier move was cut short after its copy was complete. */
	if (io_identify(r->store->dir, b->name, &copied, ERR_IGNORED))
		return true;
	return copy_within_limits(r, b, label, from, e) ||
	       ((e->code == ENOSPC || e->code == EDQUOT) &&
		reserve_store(r->store, b, from, ERR_IGNORED));
}

static bool move(const struct retention *r, const struct store *spool, const struct stored *b,
		 struct err *e)
{
	SCOPED_FD int fd = 0;
	SCOPED(bundle) bundle = { 0 };
	SCOPED(inventory) bundles = { 0 };

	if (!store_take_file(spool, b->name, &fd, e))
		return e->code == ENOENT; /* another inquest has moved it */
	const int from = fd;
	if (!bundle_open(&bundle, &fd, e) || !copy(r, b, &bundle.label.says, from, e) ||
	    (store_is_pinned(spool, b->name) && !store_set_pinned(r->store, b->name, true, e)))
		return false;
	if (unlinkat(spool->dir, b->name, 0) != 0)
		return err_errno(e, "cannot delete it from the spool");
	repeats_count(r->store, &bundle.label.says);
	if (store_list(r->store, &bundles, ERR_IGNORED))
		ages_measure(r->store, &bundles, b->name, false);
	audit_record("unspool", b->short_id,
		     path_format("%s/%s", r->store->path.text, b->name).text, "from %s",
		     spool->path.text);
	return true;
}

bool spool_empty_into(const struct retention *r, struct err *e)
{
	SCOPED(store) spool = { 0 };
	SCOPED(inventory) waiting = { 0 };
	bool is_empty = true;

	if (!spool_open(&spool, r->home, e))
		return e->code == ENOENT;
	if (!store_list(&spool, &waiting, e))
		return false;
	VEC_EACH(b, &waiting) {
		struct err failure;
		if (move(r, &spool, b, &failure) || !TAKE(is_empty))
			continue;
		*e = failure;
		err_about(e, "%s/%s cannot move into the store yet", spool.path.text, b->name);
	}
	return is_empty;
}
