#include "collector/remote/ship.h"

#include <sys/file.h>

#include "base/sys/clock.h"
#include "bundle/hash.h"
#include "bundle/reader.h"
#include "collector/audit.h"
#include "collector/remote/objects.h"
#include "collector/remote/upload.h"
#include "collector/store/spool.h"
#include "collector/store/state.h"

#define FIRST_PAUSE (1 * SECOND)
#define LOCK_TIMEOUT (10 * MINUTE)
enum { ATTEMPTS = 6, KEY_LEN = 16 };

struct shipment {
	const struct shipping *options;
	struct remote remote;
	struct store store;
	int lock;
	struct phrase key; /* this remote's key in a bundle's record */
	bool knows_remote, is_atomic;
	const struct object_entries *needed; /* by the bundle that is being uploaded */
	struct strings objects;		     /* those that have been read back in this run */
};

static void shipment_release(struct shipment *run)
{
	fd_release(&run->lock);
	store_release(&run->store);
	strings_release(&run->objects);
}

/*
 * What a mark says of the copy that was shipped, since a copy with other readers can take its place
 * in the store. It is true for the readers that the label names, and else the hash of the header
 * that sharing gave a part. The memory part, which may expire, is the last to be asked.
 */
static json_t *mark_of(int fd)
{
	SCOPED(bundle) b = { .is_for_listing = true };
	struct file_id file;

	if (io_identify(fd, "", &file, ERR_IGNORED) &&
	    bundle_open_reader(&b, reader_of_fd(&fd), file.size, ERR_IGNORED))
		for (enum part_id id = PART_COUNT; id-- > 0;) {
			const struct signed_part *now = bundle_part_entry(&b, id);
			const struct signed_part *first = label_part(&b.label.says, id);
			if (now && first && !text_equal(now->header_blake2b, first->header_blake2b))
				return json_string(now->header_blake2b);
		}
	return json_true();
}

/* With NULL, removes the mark. */
static bool set_mark(const struct shipment *run, const char *name, json_t *mark, struct err *e)
{
	SCOPED(state_record) record = { 0 };

	if (!state_record_open(&record, &run->store, STATE_SHIPPED, name, e))
		return false;
	if (!mark)
		json_object_del(record.json, run->key.text);
	else if (json_object_set(record.json, run->key.text, mark) != 0)
		return err_memory(e);
	return state_write(record.fd, record.json, e);
}

static bool is_only_rekeyed(int fd)
{
	SCOPED(bundle) b = { .is_for_listing = true };
	struct file_id file;

	return io_identify(fd, "", &file, ERR_IGNORED) &&
	       bundle_open_reader(&b, reader_of_fd(&fd), file.size, ERR_IGNORED) &&
	       bundle_has_step(&b, CUSTODY_REKEY) && !bundle_has_step(&b, CUSTODY_SHARE);
}

/* A mark that is of another copy is removed, so that the store does not evict this one first. */
static bool check_mark(const struct shipment *run, const char *name)
{
	json_auto_t *record = state_read_one(&run->store, STATE_SHIPPED, name);
	const json_t *mark = json_at(record, run->key.text);
	SCOPED_FD int fd = 0;
	uint64_t size = 0;
	struct err e;

	if (!mark || !store_open_file(&run->store, name, &fd, ERR_IGNORED))
		return mark != NULL;
	json_auto_t *due = mark_of(fd);
	if (json_equal(mark, due))
		return true;
	if (!is_only_rekeyed(fd)) {
		ignore_result(set_mark(run, name, NULL, ERR_IGNORED));
		return false;
	}
	/* What has been deleted from the remote must not come back because of a rekey. */
	if (remote_file_size(&run->remote, name, &size, &e))
		return false;
	if (e.code == ENOENT)
		ignore_result(set_mark(run, name, due, ERR_IGNORED));
	return true;
}

/* Another host may have written the object, so it is compared with ours even if it is there. */
static bool ship_object(struct shipment *run, const struct object_entry *entry, struct err *e)
{
	const struct path name = remote_object_name("", entry->blake2b);
	SCOPED_FD int fd = 0;
	bool was_wrong = false;

	if (strings_have(&run->objects, entry->blake2b))
		return true;
	if (!store_open_file(&run->store, name.text, &fd, e) ||
	    !object_verify(entry, reader_of_fd(&fd), e)) {
		e->code = ERR_DAMAGED;
		return false;
	}
	if (!upload_object(&(struct upload){ &run->remote, name.text, fd, entry->size,
					     run->options->progress, run->is_atomic },
			   &was_wrong, e))
		return false;
	if (was_wrong) {
		const struct path shown = remote_shown(&run->remote, name.text);
		run->options->notify("%s did not match its hash, and has been replaced",
				     shown.text);
		audit_record("repair", NULL, shown.text, "it did not match its hash");
	}
	return strings_add(&run->objects, span_of(entry->blake2b), e);
}

static bool ensure_objects(void *context, struct err *e)
{
	struct shipment *run = context;

	VEC_EACH(entry, run->needed)
		if (!ship_object(run, entry, e))
			return false;
	if (remote_objects_check(&run->remote, "", run->needed, e))
		return true;
	strings_release(&run->objects);
	return false;
}

static bool attempt(struct shipment *run, struct upload *u, struct err *e)
{
	SCOPED(bundle) b = { .is_for_listing = true };

	run->knows_remote = run->knows_remote || remote_is_atomic(u->remote, &run->is_atomic, e);
	u->is_atomic = run->is_atomic;
	/* A damaged bundle is shipped as it is. */
	if (!run->knows_remote ||
	    (!bundle_open_reader(&b, reader_of_fd(&u->fd), u->size, e) && e->code == ENOMEM))
		return false;
	run->needed = bundle_objects(&b);
	const bool is_shipped = upload_bundle(u, e);
	run->needed = NULL;
	return is_shipped;
}

static bool ship_one(struct shipment *run, const struct stored *b, unsigned attempts, struct err *e)
{
	const struct shipping *s = run->options;
	const struct path shown = remote_shown(&run->remote, b->name);
	SCOPED_FD int fd = 0;
	struct file_id file, named;

	/* Whoever had the lock may have replaced the bundle, to take a key or its memory out. */
	do {
		fd_release(&fd);
		if (!store_open_file(&run->store, b->name, &fd, e))
			return e->code == ENOENT; /* deleted since the store was listed */
		if (!io_lock(fd, LOCK_SH, deadline_in(LOCK_TIMEOUT), e) ||
		    !io_identify(fd, "", &file, e))
			return false;
	} while (!io_identify(run->store.dir, b->name, &named, ERR_IGNORED) ||
		 !file_id_equal(file, named));
	struct upload u = { &run->remote, b->name,     fd,
			    file.size,	  s->progress, .ensure_objects = ensure_objects,
			    run };
	for (unsigned failures = 0; !attempt(run, &u, e); failures++) {
		if (e->code == EEXIST || e->code == ERR_USAGE || e->code == ERR_DAMAGED ||
		    failures + 1 == attempts)
			return err_about(e, "%s", shown.text);
		s->notify("%s: %s; trying again in %s", b->name, e->text,
			  duration_phrase(FIRST_PAUSE << failures).text);
		clock_sleep(FIRST_PAUSE << failures);
	}
	audit_record("upload", b->short_id,
		     path_format("%s/%s", run->store.path.text, b->name).text, "%s", shown.text);
	s->report(s->context, shown.text, file.size);
	json_auto_t *mark = mark_of(fd);
	return mark ? set_mark(run, b->name, mark, e) : err_memory(e);
}

/* A copy within the store would protect nothing, and yet have its original evicted first. */
static bool resolve_folder(struct remote *r, const struct store *store, struct err *e)
{
	const char *typed = r->where.text;
	struct path folder, own;

	if (remote_is_meant(typed))
		return true;
	if (!strchr(typed, '/') && access(typed, F_OK) != 0)
		return err_set(e, ERR_USAGE, "write %s: for a remote, or ./%s for a new folder",
			       typed, typed);
	if (!io_make_folders(typed, 0700, e))
		return false;
	if (!realpath(typed, folder.text) || !realpath(store->path.text, own.text))
		return err_errno(e, "cannot find %s", typed);
	if (span_starts(span_of(path_format("%s/", folder.text).text),
			path_format("%s/", own.text).text))
		return err_set(e, ERR_USAGE,
			       "%s is the store, or lies in it; ship to somewhere else", typed);
	r->where = folder;
	return true;
}

static bool prepare(struct shipment *run, struct err *e)
{
	if (!resolve_folder(&run->remote, &run->store, e) || !store_make_state(&run->store, e) ||
	    !state_open_folder(&run->store, STATE_SHIPPED, &run->lock, e))
		return false;
	span_copy(span_of(hash_of(span_of(remote_path(&run->remote, ".").text)).hex), run->key.text,
		  KEY_LEN + 1);
	return io_lock(run->lock, LOCK_EX, deadline_in(LOCK_TIMEOUT), e) ||
	       err_about(e, "another 'inquest ship' is at work on this store");
}

/* Takes `store`. */
static bool ship_from(const struct shipping *s, struct store *store, struct err *e)
{
	SCOPED(shipment) run = { .options = s, .remote = *s->remote };
	SCOPED(inventory) bundles = { 0 };
	size_t left = 0;
	bool is_down = false;

	run.store = TAKE(*store);
	if (!prepare(&run, e) || !store_list(&run.store, &bundles, e))
		return false;
	/* A bundle that the remote always refuses must not hold the others back. */
	VEC_EACH(b, &bundles) {
		if (check_mark(&run, b->name) ||
		    (!is_down && ship_one(&run, b, left > 0 ? 1 : ATTEMPTS, e)))
			continue;
		if (e->code == ERR_USAGE)
			return false;
		if (!is_down)
			s->notify("%s", e->text);
		is_down = e->code == EHOSTDOWN;
		left++;
	}
	return left == 0 || err_set(e, EIO,
				    "%zu of the store's bundles are not shipped; they stay in it, "
				    "so run 'inquest ship' again",
				    left);
}

static bool ship_stored(const struct shipping *s, struct err *e)
{
	SCOPED(store) store = { 0 };

	if (store_open(&store, s->home->store.text, e))
		return ship_from(s, &store, e);
	if (e->code == ENOENT && s->home->store_is_chosen)
		s->notify("there is no store at %s", s->home->store.text);
	return e->code == ENOENT;
}

bool ship_store(const struct shipping *s, struct err *e)
{
	SCOPED(store) spool = { 0 };
	const bool is_shipped = ship_stored(s, e);

	/* What waits in memory is at most risk, and all the more if the store has failed. */
	if ((!is_shipped && e->code == ERR_USAGE) || !spool_open(&spool, s->home, ERR_IGNORED))
		return is_shipped;
	return ship_from(s, &spool, is_shipped ? e : ERR_IGNORED) && is_shipped;
}
