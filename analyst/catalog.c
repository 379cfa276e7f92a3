#include "analyst/catalog.h"

#include "base/sys/parallel.h"
#include "bundle/evidence/schema.h"
#include "collector/store/removal.h"
#include "collector/store/spool.h"

// clang-format off
static ENUM_SHAPE(part_id,
	[PART_MEMORY] = "memory", [PART_BINARIES] = "binaries", [PART_TRIAGE] = "triage");

static STRUCT_SHAPE(catalog_entry,
	FIELD(catalog_entry, damaged), ENUM_LIST_FIELD(catalog_entry, parts, part_id),
	FIELD(catalog_entry, size_bytes), FIELD(catalog_entry, path), FIELD(catalog_entry, pinned),
	FIELD(catalog_entry, shipped), FIELD_AS(catalog_entry, claimed.disk_bytes, "disk_bytes"),
	FIELD_AS(catalog_entry, claimed.unwritten_bytes, "unwritten_bytes"),
	FIELD_AS(catalog_entry, claimed.staging_bytes, "staging_bytes"),
	FIELD(catalog_entry, in_progress));
// clang-format on

void catalog_release(struct catalog *c)
{
	ARRAY_EACH(store, c->stores)
		store_release(store);
	c->count = 0;
}

bool catalog_open(struct catalog *c, const struct home *h, struct err *e)
{
	if (store_open(&c->stores[0], h->store.text, e))
		c->count++;
	else if (e->code != ENOENT)
		return false;
	if (spool_open(&c->stores[c->count], h, ERR_IGNORED))
		c->count++;
	if (!h->store_is_chosen && geteuid() != 0 &&
	    store_open(&c->stores[c->count], SYSTEM_STORE, ERR_IGNORED))
		c->count++;
	return true;
}

static bool open_bundle(const struct store *s, const char *name, struct bundle *b, struct err *e)
{
	SCOPED_FD int fd = 0;
	return store_open_file(s, name, &fd, e) && bundle_open(b, &fd, e);
}

static bool has_prefix(const struct store *s, const struct stored *stored, const char *prefix)
{
	SCOPED(bundle) b = { 0 };
	if (strcmp(stored->name, prefix) == 0)
		return true;
	if (*stored->short_id && !stored_may_have_id(stored, prefix))
		return false;
	return (*stored->short_id && strlen(prefix) <= BUNDLE_SHORT_ID_LEN) ||
	       (open_bundle(s, stored->name, &b, ERR_IGNORED) &&
		strncasecmp(b.label.says.id, prefix, strlen(prefix)) == 0);
}

bool catalog_find(const struct catalog *c, const char *prefix, struct found *out,
		  struct strings *candidates, struct err *e)
{
	uint64_t newest = 0;
	out->store = NULL;
	for (const struct store *s = c->stores; s < c->stores + c->count; s++) {
		SCOPED(inventory) bundles = { 0 };
		if (!store_list(s, &bundles, e))
			return false;
		VEC_EACH(b, &bundles) {
			if (prefix ? !*prefix || !has_prefix(s, b, prefix)
				   : b != VEC_LAST(&bundles) || b->time_ns < newest)
				continue;
			newest = b->time_ns;
			*out = (struct found){ s, path_format("%s", b->name) };
			if (prefix &&
			    !strings_add(candidates,
					 span_of(path_format("%s/%s", s->path.text, b->name).text),
					 e))
				return false;
		}
	}
	if (candidates->len > 1)
		return err_set(e, ERR_USAGE,
			       "%zu bundles have an id that begins with %s; give more of it",
			       candidates->len, prefix);
	strings_release(candidates);
	if (out->store)
		return true;
	return prefix ? err_set(e, ENOENT,
				"%s is neither a file nor the id of a bundle in the store; "
				"'inquest list' shows those",
				prefix)
		      : err_set(e, ENOENT,
				"the store has no bundles; name a file, or another store with "
				"--store");
}

void catalog_describe(struct catalog_entry *out, const struct stored *stored, struct bundle *b)
{
	out->arena = TAKE(b->label.arena);
	out->parts.is_known = true;
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct signed_part *part = bundle_part_entry(b, id);
		if (!part)
			continue;
		LIST_PUSH(&out->arena, &out->parts, id);
		VEC_EACH(key, &part->readers)
			if (id == PART_MEMORY || !texts_have(&out->readers, *key))
				LIST_PUSH(&out->arena, &out->readers,
					  arena_string(&out->arena, span_of(*key)));
	}
	VEC_EACH(object, bundle_objects(b))
		LIST_PUSH(&out->arena, &out->objects,
			  arena_string(&out->arena, span_of(object->blake2b)));
	out->label = TAKE(b->label.says);
	out->size_bytes = number_of(stored->size);
}

void catalog_describe_damaged(struct catalog_entry *out, const struct stored *stored,
			      const struct err *failure)
{
	out->label.id = arena_text(&out->arena, span_of(stored->short_id));
	out->label.time = arena_text(&out->arena, span_of(moment_phrase(stored->time_ns).text));
	out->label.program = arena_text(&out->arena, span_of(stored->program));
	out->damaged = arena_text(&out->arena, span_of(failure->text));
	out->size_bytes = number_of(stored->size);
}

bool catalog_entry_has_part(const struct catalog_entry *entry, enum part_id id)
{
	VEC_EACH(part, &entry->parts)
		if (*part == id)
			return true;
	return false;
}

json_t *catalog_entry_json(const struct catalog_entry *entry)
{
	struct label label = entry->label;
	json_auto_t *whole = NULL;
	json_auto_t *own = NULL;
	json_auto_t *placeholder = entry->parts.is_known ? json_object() : NULL;

	/* The entry's list of parts takes the place of the label's hashes and readers. */
	label.parts = (struct signed_parts){ .unknown = placeholder };
	return shape_write(&label_shape, &label, &whole) &&
			       shape_write(&catalog_entry_shape, entry, &own) &&
			       json_object_update(whole, own) == 0
		       ? json_incref(whole)
		       : NULL;
}

void listing_release(struct listing *l)
{
	VEC_EACH(entry, &l->entries)
		arena_release(&entry->arena);
	VEC_RELEASE(&l->entries);
	ARRAY_EACH(ledger, l->ledgers)
		ledger_release(ledger);
}

bool listing_extend(struct listing *l, size_t count, struct err *e)
{
	for (size_t i = 0; i < count; i++)
		if (!VEC_PUSH(&l->entries, e, (struct catalog_entry){ 0 }))
			return false;
	return true;
}

static int by_time(const void *a, const void *b)
{
	const struct catalog_entry *x = a, *y = b;
	const int order = strcmp(text_or(x->label.time, ""), text_or(y->label.time, ""));

	return order != 0 ? order : compare_u64(x->sequence, y->sequence);
}

bool listing_finish(struct listing *l, struct err *e)
{
	size_t kept = 0;

	VEC_EACH(entry, &l->entries)
		if (!arena_check(&entry->arena, e))
			return false;
	/* An entry is still empty if its file was deleted before it could be opened. */
	VEC_EACH(entry, &l->entries)
		if (entry->label.id || entry->damaged) {
			entry->sequence = kept;
			l->entries.items[kept++] = *entry;
		}
	l->entries.len = kept;
	VEC_SORT(&l->entries, by_time);
	return true;
}

static void describe(const struct store *s, const struct stored *stored, struct catalog_entry *out)
{
	SCOPED(bundle) b = { .is_for_listing = true };
	struct err e;

	if (open_bundle(s, stored->name, &b, &e))
		catalog_describe(out, stored, &b);
	else if (e.code != ENOENT)
		catalog_describe_damaged(out, stored, &e);
	else
		return;
	out->path = arena_printf(&out->arena, "%s/%s", s->path.text, stored->name);
	out->name = arena_string(&out->arena, span_of(stored->name));
	out->store = s;
	out->pinned = flag_of(store_is_pinned(s, stored->name));
	out->shipped = flag_of(store_is_shipped(s, stored->name));
}

struct store_scan {
	const struct store *store;
	const struct inventory *bundles;
	struct catalog_entry *entries; /* one for each bundle */
};

static bool describe_all(struct tasks *tasks, void *context, struct err *e)
{
	(void)e;
	const struct store_scan *scan = context;
	for (uint64_t n = 0; tasks_take(tasks, &n);)
		describe(scan->store, &scan->bundles->items[n], &scan->entries[n]);
	return true;
}

static bool add_bundles(const struct store *s, const struct inventory *bundles, struct listing *out,
			struct err *e)
{
	const size_t first = out->entries.len;

	if (bundles->len == 0)
		return true;
	if (!listing_extend(out, bundles->len, e))
		return false;
	struct store_scan scan = { s, bundles, &out->entries.items[first] };
	return parallel_run(bundles->len, describe_all, &scan, e);
}

static bool is_published(const struct inventory *bundles, const char *id)
{
	VEC_EACH(b, bundles)
		if (*b->short_id && span_starts(span_of(id), b->short_id))
			return true;
	return false;
}

static bool list_store(const struct store *s, struct ledger *active, struct listing *out,
		       struct err *e)
{
	SCOPED(inventory) bundles = { 0 };

	/* The ledger is read first, so that a capture that ends meanwhile is not missed. */
	ledger_read(s, NULL, active);
	if (!store_list(s, &bundles, e) || !add_bundles(s, &bundles, out, e))
		return false;
	VEC_EACH(capture, &active->captures) {
		const struct catalog_entry entry = { .label = capture->label,
						     .claimed = capture->sizes,
						     .in_progress = true };
		if (entry.label.id && !is_published(&bundles, entry.label.id) &&
		    !VEC_PUSH(&out->entries, e, entry))
			return false;
	}
	return true;
}

bool catalog_list(const struct catalog *c, struct listing *out, struct err *e)
{
	for (size_t i = 0; i < c->count; i++)
		if (!list_store(&c->stores[i], &out->ledgers[i], out, e))
			return false;
	return listing_finish(out, e);
}
