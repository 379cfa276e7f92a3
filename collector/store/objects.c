#include "collector/store/objects.h"

#include <sys/file.h>

#include "base/data/index.h"
#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "bundle/reader.h"
#include "collector/store/space.h"
#include "collector/store/state.h"

#define SWEEP_TIME (2 * SECOND)

void object_files_release(struct object_files *f)
{
	while (f->count > 0)
		fd_release(&f->fds[--f->count]);
}

static struct path path_of(const char *hash)
{
	return path_format(OBJECTS_FOLDER "/%s" OBJECT_SUFFIX, hash);
}

/* Takes `*fd`. */
static bool hold(struct object_files *f, int *fd, struct reader *out, struct err *e)
{
	if (f->count == ARRAY_LEN(f->fds))
		return err_set(e, EMFILE, "too many objects are open");
	f->fds[f->count] = TAKE(*fd);
	*out = reader_of_fd(&f->fds[f->count++]);
	return true;
}

static bool open_for_reading(void *context, const struct object_entry *entry, struct reader *out,
			     struct err *e)
{
	struct object_files *f = context;
	const struct path path = path_format("%s/%s", f->folder.text, path_of(entry->blake2b).text);
	SCOPED_FD int fd = 0;
	struct file_id id;

	if (!io_open(AT_FDCWD, path.text, O_RDONLY | O_NONBLOCK, &fd, e))
		return e->code == ENOENT &&
		       err_set(e, ENODATA,
			       "it is deduplicated, and %s is missing; read it where it was stored "
			       "or shipped to, or make a whole copy there with 'inquest share'",
			       path.text);
	return io_identify(fd, "", &id, e) &&
	       ((S_ISREG(id.mode) && id.size == entry->size) ||
		err_set(e, ERR_DAMAGED, "%s does not have the size that was signed", path.text)) &&
	       hold(f, &fd, out, e);
}

struct object_source object_files_source(struct object_files *f)
{
	return (struct object_source){ open_for_reading, f };
}

/* state/ has a link for each secret, by its hash, that says which object it was last written to. */
static struct path link_of(const struct object *o)
{
	return path_format(STATE_OBJECTS "/%s", hash_of(SPAN_OF_ARRAY(o->secret)).hex);
}

/* Locks the file that has the object's hash for a name. One that is not intact is ERR_DAMAGED. */
static bool adopt(struct object_files *f, struct object *o, struct err *e)
{
	SCOPED_FD int fd = 0;
	struct file_id id;

	if (!store_open_file(f->store, path_of(o->hash.hex).text, &fd, e) ||
	    !io_lock(fd, LOCK_SH, deadline_in(SWEEP_TIME), e) || !io_identify(fd, "", &id, e))
		return false;
	if (id.links == 0)
		return err_set(e, ENOENT, "its object has just been deleted");
	o->size = id.size;
	return object_verify(&(struct object_entry){ o->hash.hex, id.size }, reader_of_fd(&fd),
			     e) &&
	       object_measure(o, e) && hold(f, &fd, &o->file, e);
}

static bool find(void *context, struct object *o)
{
	struct object_files *f = context;
	struct path hash;

	return io_read_link(f->store->state, link_of(o).text, &hash, ERR_IGNORED) &&
	       span_copy(span_of(hash.text), o->hash.hex, sizeof o->hash.hex) &&
	       adopt(f, o, ERR_IGNORED);
}

static void discard(void *context, const struct object *o)
{
	const struct object_files *f = context;

	unlinkat(f->store->state, link_of(o).text, 0);
}

struct object_cache object_files_cache(struct object_files *f, const struct recipients *readers)
{
	uint8_t sum[HASH_HEX_LEN] = { 0 };

	/* The order of the readers does not matter. */
	VEC_EACH(reader, readers) {
		const struct hash hash = hash_of(span_of(reader->text));
		for (size_t i = 0; i < sizeof sum; i++)
			sum[i] ^= (uint8_t)hash.hex[i];
	}
	return (struct object_cache){ find, discard, f, hash_of(SPAN_OF_ARRAY(sum)) };
}

/* The store's own folder decides who gets this far. */
static bool open_folder(const struct store *s, int *out, struct err *e)
{
	const bool is_new = mkdirat(s->dir, OBJECTS_FOLDER, 0755) == 0;

	return io_open(s->dir, OBJECTS_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, out, e) &&
	       (!is_new || (fchmod(*out, 0755) == 0 && fsync(s->dir) == 0) ||
		err_errno(e, "cannot make " OBJECTS_FOLDER));
}

/*
 * An intact file of that name stays, since another capture's lock may be on it. A damaged one is
 * replaced, which also mends the bundles that need it.
 */
static bool publish(struct object_files *f, struct object *o, struct draft *draft, struct err *e)
{
	const struct path name = path_format("%s" OBJECT_SUFFIX, o->hash.hex);
	const uint64_t size = o->size;

	if (!draft_publish(draft, name.text, DRAFT_NEW, e)) {
		if (e->code != EEXIST)
			return false;
		if (adopt(f, o, e))
			return true;
		o->size = size;
		if ((e->code != ERR_DAMAGED && e->code != ENOENT) ||
		    !draft_publish(draft, name.text, e->code == ENOENT ? DRAFT_NEW : DRAFT_REPLACE,
				   e))
			return false;
	}
	return hold(f, &draft->fd, &o->file, e);
}

static bool put(void *context, struct object *o, struct reader plaintext, struct err *e)
{
	struct object_files *f = context;
	const struct store *s = f->store;
	SCOPED_FD int folder = 0;
	SCOPED_FD int links = 0;
	SCOPED(draft) draft = { 0 };

	if (o->file.read || (f->trusts_known_objects && find(f, o)))
		return true;
	if (!open_folder(s, &folder, e) || !draft_open(&draft, folder, 0644, e) ||
	    !object_write(o, plaintext, draft.fd, e) || !publish(f, o, &draft, e) ||
	    !state_open_folder(s, STATE_OBJECTS, &links, e))
		return false;
	discard(f, o);
	ignore_result(symlinkat(o->hash.hex, s->state, link_of(o).text) == 0);
	return true;
}

struct object_sink object_files_sink(struct object_files *f)
{
	return (struct object_sink){ put, f };
}

static uint64_t size_of(const struct store *s, const char *name)
{
	struct file_id id = { 0 };

	ignore_result(io_identify(s->dir, path_format(OBJECTS_FOLDER "/%s", name).text, &id,
				  ERR_IGNORED));
	return id.size;
}

static void list_objects(const struct store *s, struct strings *out)
{
	ignore_result(io_list(s->dir, OBJECTS_FOLDER, STORE_ENTRIES_MAX, out, ERR_IGNORED));
}

uint64_t store_used_bytes(const struct store *s, const struct inventory *bundles)
{
	SCOPED(strings) names = { 0 };
	uint64_t total = inventory_size(bundles);

	list_objects(s, &names);
	VEC_EACH(name, &names)
		total += size_of(s, *name);
	return total;
}

/* Adds the name of each object that the bundles need. False if some bundle could not tell. */
static bool take_census(const struct store *s, struct inventory *bundles, struct index *needed)
{
	bool is_complete = true;

	for (size_t i = bundles->len; i-- > 0;) {
		struct stored *stored = &bundles->items[i];
		SCOPED(bundle) b = { .is_for_listing = true };
		SCOPED_FD int fd = 0;
		struct err e;
		size_t place = 0;
		stored->object_bytes = 0;
		if (!store_open_file(s, stored->name, &fd, &e) || !bundle_open(&b, &fd, &e)) {
			is_complete = is_complete && e.code == ENOENT;
			continue;
		}
		VEC_EACH(object, bundle_objects(&b)) {
			const struct path name = path_format("%s" OBJECT_SUFFIX, object->blake2b);
			if (!index_find(needed, span_of(name.text), &place))
				stored->object_bytes += size_of(s, name.text);
			is_complete = index_add(needed, span_of(name.text), &place) && is_complete;
		}
	}
	return is_complete;
}

void objects_attribute(const struct store *s, struct inventory *bundles)
{
	SCOPED(index) needed = { 0 };

	if (faccessat(s->dir, OBJECTS_FOLDER, F_OK, 0) == 0)
		take_census(s, bundles, &needed);
}

/* Leaves in `names` only those that no bundle needs now. */
static void keep_unneeded(const struct store *s, struct strings *names)
{
	SCOPED(inventory) bundles = { 0 };
	SCOPED(index) needed = { 0 };
	const bool is_known = names->len > 0 && store_list(s, &bundles, ERR_IGNORED) &&
			      take_census(s, &bundles, &needed);
	size_t kept = 0, place = 0;

	VEC_EACH(name, names)
		if (is_known && !index_find(&needed, span_of(*name), &place))
			names->items[kept++] = *name;
		else
			free(*name);
	names->len = kept;
}

/* A damaged object may have been replaced since it was locked. */
static bool holds(const struct object_files *f, struct file_id file)
{
	struct file_id held;

	for (size_t i = 0; i < f->count; i++)
		if (io_identify(f->fds[i], "", &held, ERR_IGNORED) && file_id_equal(held, file))
			return true;
	return false;
}

/* Deletes those that nobody holds or needs. */
static uint64_t delete_some(const struct store *s, char *const *names, size_t count)
{
	SCOPED(object_files) locks = { 0 };
	SCOPED(strings) locked = { 0 };
	uint64_t freed = 0;

	for (size_t i = 0; i < count; i++) {
		SCOPED_FD int fd = 0;
		if (store_take_file(s, path_format(OBJECTS_FOLDER "/%s", names[i]).text, &fd,
				    ERR_IGNORED) &&
		    hold(&locks, &fd, &(struct reader){ 0 }, ERR_IGNORED))
			ignore_result(strings_add(&locked, span_of(names[i]), ERR_IGNORED));
	}
	keep_unneeded(s, &locked);
	VEC_EACH(name, &locked) {
		const struct path path = path_format(OBJECTS_FOLDER "/%s", *name);
		struct file_id id;
		if (io_identify(s->dir, path.text, &id, ERR_IGNORED) && holds(&locks, id) &&
		    unlinkat(s->dir, path.text, 0) == 0)
			freed += id.size;
	}
	return freed;
}

static void forget_deleted(const struct store *s)
{
	SCOPED(strings) links = { 0 };
	struct path hash;

	state_list(s, STATE_OBJECTS, &links);
	VEC_EACH(name, &links) {
		const struct path link = path_format(STATE_OBJECTS "/%s", *name);
		if (io_read_link(s->state, link.text, &hash, ERR_IGNORED) &&
		    faccessat(s->dir, path_of(hash.text).text, F_OK, 0) != 0)
			unlinkat(s->state, link.text, 0);
	}
}

uint64_t objects_sweep(const struct store *s)
{
	SCOPED(strings) names = { 0 };
	uint64_t freed = 0;

	list_objects(s, &names);
	keep_unneeded(s, &names);
	for (size_t at = 0; at < names.len; at += OBJECTS_MAX)
		freed += delete_some(s, names.items + at, MIN(OBJECTS_MAX, names.len - at));
	if (freed > 0)
		forget_deleted(s);
	return freed;
}
