#include "analyst/location.h"

#include "analyst/remote_catalog.h"
#include "analyst/remote_sweep.h"
#include "base/sys/draft.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/remote/upload.h"
#include "collector/store/output.h"
#include "collector/store/removal.h"

void location_release(struct location *l)
{
	listing_release(&l->listing);
	catalog_release(&l->catalog);
	index_release(&l->uploaded_places);
	VEC_RELEASE(&l->uploaded);
}

bool location_open(struct location *l, const struct home *h, const char *remote, struct err *e)
{
	l->home = h;
	l->is_remote = remote != NULL;
	if (remote)
		return remote_locate(&l->remote, h, remote, e) &&
		       (l->is_dry_run || remote_recover(&l->remote, e)) &&
		       remote_list(&l->remote, 0, &l->listing, e);
	if (!catalog_open(&l->catalog, h, e))
		return false;
	for (size_t i = 0; i < l->catalog.count; i++)
		ignore_result(store_make_state(&l->catalog.stores[i], ERR_IGNORED));
	return catalog_list(&l->catalog, &l->listing, e);
}

static bool is_named(const struct catalog_entry *entry, const char *name)
{
	struct file_id named, stored;

	if (!entry->name)
		return false;
	if (!strchr(name, '/'))
		return text_equal(path_name(entry->name), name) ||
		       (*name &&
			strncasecmp(text_or(entry->label.id, ""), name, strlen(name)) == 0);
	if (!entry->store)
		return text_equal(entry->name, name) || text_equal(entry->path, name);
	return text_equal(path_name(name), entry->name) &&
	       io_identify(AT_FDCWD, name, &named, ERR_IGNORED) &&
	       io_identify(entry->store->dir, entry->name, &stored, ERR_IGNORED) &&
	       file_id_equal(named, stored);
}

bool location_find(const struct location *l, const char *name, const struct catalog_entry **out,
		   struct strings *candidates, struct err *e)
{
	VEC_EACH(entry, &l->listing.entries)
		if (is_named(entry, name)) {
			*out = entry;
			if (!strings_add(candidates, span_of(entry->path), e))
				return false;
		}
	const size_t count = candidates->len;
	if (count > 1)
		return err_set(
			e, ERR_USAGE,
			"%zu bundles have an id that begins with %s; give more of it, or a path",
			count, name);
	strings_release(candidates);
	if (count == 1)
		return true;
	if (!l->is_remote && strchr(name, '/'))
		return err_set(e, ENOENT, "%s is not in the store; name its store with --store",
			       name);
	return err_set(e, ENOENT,
		       "%s is neither a file nor the id of a bundle %s; 'inquest list' shows those",
		       name, l->is_remote ? "on the remote" : "in the store");
}

bool location_delete(const struct location *l, const struct catalog_entry *entry, struct err *e)
{
	SCOPED_FD int lock = 0;

	if (!l->is_remote)
		return store_lock(entry->store, &lock, e) &&
		       store_remove(entry->store, entry->name, "rm", e);
	if (!remote_delete(&l->remote, entry->name, e))
		return false;
	audit_record("delete", entry->label.id, entry->path, "rm");
	return true;
}

bool location_sweep(const struct location *l, struct err *e)
{
	for (size_t i = 0; i < l->catalog.count; i++)
		objects_sweep(&l->catalog.stores[i]);
	return !l->is_remote || remote_sweep(&l->remote, e);
}

void replacement_release(struct replacement *r)
{
	bundle_release(&r->bundle);
	remote_file_release(&r->file);
	remote_objects_release(&r->remote_objects);
	object_files_release(&r->objects);
}

bool replacement_open(struct replacement *r, struct location *l, const struct catalog_entry *entry,
		      struct err *e)
{
	SCOPED_FD int fd = 0;

	r->location = l;
	r->entry = entry;
	if (l->is_remote) {
		r->remote_objects =
			(struct remote_objects){ l->remote, path_format("%s", entry->name) };
		r->bundle.objects = remote_objects_source(&r->remote_objects);
		return remote_file_open(&r->file, &l->remote, entry->name, entry->size_bytes.value,
					&r->bundle, e);
	}
	r->objects.store = entry->store;
	r->objects.folder = entry->store->path;
	r->objects.trusts_known_objects = true;
	r->bundle.objects = object_files_source(&r->objects);
	return store_take_file(entry->store, entry->name, &fd, e) &&
	       bundle_open(&r->bundle, &fd, e);
}

static bool put_on_remote(void *context, struct object *o, struct reader plaintext, struct err *e)
{
	const struct replacement *r = context;
	struct location *l = r->location;
	const struct path key =
		remote_object_name(r->entry->name, hash_of(SPAN_OF_ARRAY(o->secret)).hex);
	struct uploaded_object *known =
		INDEX_ENTRY(&l->uploaded_places, &l->uploaded, span_of(key.text));
	SCOPED_FD int fd = 0;

	if (!known)
		return err_memory(e);
	if (known->size == 0) {
		if (!draft_unnamed(&fd, e) || !object_write(o, plaintext, fd, e))
			return false;
		const struct path name = remote_object_name(r->entry->name, o->hash.hex);
		if (!upload_object(&(struct upload){ &l->remote, name.text, fd, o->size },
				   &(bool){ false }, e))
			return false;
		*known = (struct uploaded_object){ o->hash, o->size };
	}
	o->hash = known->hash;
	o->size = known->size;
	return true;
}

static bool commit_on_remote(struct replacement *r, struct handover h, const struct signer *signer,
			     struct err *e)
{
	const struct remote *remote = &r->location->remote;
	SCOPED(bundle) written = { 0 };
	SCOPED_FD int fd = 0;

	h.objects = (struct object_sink){ put_on_remote, r };
	if (!draft_unnamed(&fd, e) || !output_check_room(fd, handover_size(&r->bundle, &h), e) ||
	    !handover_write(&r->bundle, &h, signer, (struct sink){ fd }, e) ||
	    !bundle_open(&written, &fd, e))
		return false;
	const struct path next = path_format("%s" REPLACEMENT_SUFFIX, r->entry->name);
	return upload_over(&(struct upload){ remote, next.text, written.fd, written.size }, e) &&
	       remote_objects_check(remote, r->entry->name, bundle_objects(&written), e) &&
	       remote_move(remote, next.text, r->entry->name, e);
}

bool replacement_commit(struct replacement *r, struct handover h, struct err *e)
{
	const struct person who = audit_person();
	SCOPED(signer) signer = { 0 };

	h.who = who.text;
	if (!host_signer(r->location->home, &signer, e))
		return false;
	if (r->location->is_remote)
		return commit_on_remote(r, h, &signer, e);
	h.objects = object_files_sink(&r->objects);
	return output_check_room(r->bundle.fd, handover_size(&r->bundle, &h), e) &&
	       store_replace(r->entry->store, r->entry->name, &r->bundle, &h, &signer, e);
}
