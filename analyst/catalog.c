#include "analyst/catalog.h"

#include "base/sys/parallel.h"
#include "collector/store/ledger.h"
#include "collector/store/removal.h"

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
		strncasecmp(json_text(b.label.json, "id"), prefix, strlen(prefix)) == 0);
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

json_t *catalog_describe(const struct stored *stored, const struct bundle *b,
			 const struct err *failure)
{
	json_t *entry = failure ? json_object() : json_incref(b->label.json);
	if (failure) {
		json_put_text(entry, "id", stored->short_id);
		json_put_text(entry, "time", moment_phrase(stored->time_ns).text);
		json_put_text(entry, "program", stored->program);
		json_put_text(entry, "damaged", failure->text);
	} else {
		json_t *parts = json_array();
		for (enum part_id id = 0; id < PART_COUNT; id++)
			if (bundle_part_entry(b, id))
				json_array_append_new(parts, json_string(part_name(id)));
		json_put(entry, "parts", parts);
	}
	json_put_count(entry, "size_bytes", stored->size);
	return entry;
}

static json_t *describe(const struct store *s, const struct stored *stored)
{
	SCOPED(bundle) b = { .is_for_listing = true };
	struct err e;
	const bool is_open = open_bundle(s, stored->name, &b, &e);
	json_t *entry = is_open || e.code != ENOENT
				? catalog_describe(stored, &b, is_open ? NULL : &e)
				: NULL;
	json_put_text(entry, "path", path_format("%s/%s", s->path.text, stored->name).text);
	json_put_bool(entry, "pinned", store_is_pinned(s, stored->name));
	json_put_bool(entry, "shipped", store_is_shipped(s, stored->name));
	return entry;
}

struct listing {
	const struct store *store;
	struct inventory bundles;
	json_t **entries;
};

static bool describe_all(struct tasks *tasks, void *context, struct err *e)
{
	(void)e;
	const struct listing *l = context;
	for (uint64_t n = 0; tasks_take(tasks, &n);)
		l->entries[n] = describe(l->store, &l->bundles.items[n]);
	return true;
}

static bool list_store(const struct store *s, json_t *all, struct err *e)
{
	struct listing l = { .store = s };
	json_auto_t *active = ledger_read(s, NULL);
	const bool fine =
		store_list(s, &l.bundles, e) &&
		((l.entries = calloc(l.bundles.len + 1, sizeof(json_t *))) || err_memory(e)) &&
		parallel_run(l.bundles.len, describe_all, &l, e);
	for (size_t i = 0; fine && i < l.bundles.len; i++)
		json_array_append_new(all, l.entries[i]);
	JSON_EACH(record, active) {
		bool is_published = false;
		VEC_EACH(b, &l.bundles)
			is_published = is_published ||
				       (*b->short_id &&
					span_starts(span_of(json_text(record, "id")), b->short_id));
		json_put_bool(record, "in_progress", true);
		if (!is_published && json_text(record, "id"))
			json_array_append(all, record);
	}
	free(l.entries);
	inventory_release(&l.bundles);
	return fine;
}

bool catalog_list(const struct catalog *c, json_t **out, struct err *e)
{
	json_auto_t *all = json_array();
	for (size_t i = 0; i < c->count; i++)
		if (!list_store(&c->stores[i], all, e))
			return false;
	if (!json_sort(all, "time"))
		return err_memory(e);
	*out = json_incref(all);
	return true;
}

static void widen(json_t *group, const json_t *from, const char *first, const char *last)
{
	if (strcmp(json_text_or(from, first, "~"), json_text_or(group, "first", "~")) < 0)
		json_put_from_as(group, "first", from, first);
	if (strcmp(json_text_or(from, last, ""), json_text_or(group, "last", "")) > 0)
		json_put_from_as(group, "last", from, last);
}

static json_t *group_for(json_t *groups, const char *fingerprint, const json_t *example)
{
	json_t *group = json_child(groups, fingerprint);
	json_put(group, "fingerprint", json_string(fingerprint));
	json_put_from(group, "program", example);
	json_put_from(group, "signal", example);
	json_put_count(group, "bundles", json_count_or(group, "bundles", 0));
	return group;
}

json_t *catalog_group(const struct catalog *c, const json_t *entries, bool count_deleted)
{
	json_auto_t *groups = json_object();
	json_auto_t *hosts = json_object();
	json_auto_t *counted = json_object(); /* a remote may have several copies of one */
	const char *fingerprint = NULL;
	json_t *record = NULL;
	for (size_t i = 0; count_deleted && i < c->count; i++) {
		json_auto_t *counts = state_read_all(&c->stores[i], STATE_CRASHES);
		json_object_foreach(counts, fingerprint, record) {
			json_t *group = group_for(groups, fingerprint, record);
			json_put_count(group, "count",
				       json_count_or(group, "count", 0) +
					       json_count_or(record, "count", 0));
			widen(group, record, "first", "last");
		}
	}
	JSON_EACH(entry, entries) {
		if (!json_text(entry, "fingerprint") ||
		    json_at(counted, json_text_or(entry, "id", "")))
			continue;
		json_put_bool(counted, json_text_or(entry, "id", ""), true);
		json_t *group = group_for(groups, json_text(entry, "fingerprint"), entry);
		const uint64_t bundles = json_count_or(group, "bundles", 0) + 1;
		json_put_count(group, "bundles", bundles);
		json_put_count(group, "count", MAX(json_count_or(group, "count", 0), bundles));
		json_t *its_hosts = json_child(hosts, json_text(entry, "fingerprint"));
		json_put_bool(its_hosts, json_text_or(entry, "hostname", ""), true);
		json_put_count(group, "hosts", json_object_size(its_hosts));
		/* The newest that has a core, if any has. */
		if (!json_text_is(entry, "degraded", "repeat") || !json_at(group, "id"))
			json_put_from(group, "id", entry);
		widen(group, entry, "time", "time");
	}
	json_t *list = json_array();
	json_object_foreach(groups, fingerprint, record)
		json_array_append(list, record);
	ignore_result(json_sort(list, "last"));
	return list;
}
