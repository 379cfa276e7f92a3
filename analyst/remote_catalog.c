#include "analyst/remote_catalog.h"

#include <ctype.h>
#include <sys/mman.h>

#include "analyst/list_cache.h"
#include "base/sys/parallel.h"
#include "collector/remote/file.h"

#define NAMES_MAX (256 * MIB)
/* A label lies at its bundle's end, and one rclone can fetch the ends of many files. */
#define END_SIZE (16 * KIB)
enum { BATCH = 256 };

/* The digits of a time, which only has to tell one version of a file from another. */
static uint64_t stamp_of(struct span time)
{
	uint64_t stamp = 0;

	for (size_t i = 0; i < time.len; i++)
		if (isdigit(time.data[i]))
			stamp = stamp * 10 + (uint64_t)(time.data[i] - '0');
	return stamp;
}

static bool take_inventory(const struct remote *r, uint64_t since_ns, struct inventory *out,
			   struct err *e)
{
	SCOPED(buf) text = { 0 };

	if (!rclone_run(r,
			(struct rclone_call){
				"lsf --recursive --files-only --use-server-modtime --format stp",
				r->where.text },
			NAMES_MAX, &text, e))
		return err_about(e, "%s", remote_shown(r, "").text);
	for (struct span rest = buf_span(&text); rest.len > 0;) {
		struct span name = span_cut(&rest, '\n');
		uint64_t size = 0;
		if (!span_to_u64(span_cut(&name, ';'), 10, &size) ||
		    !span_ends(name, BUNDLE_SUFFIX))
			continue;
		const struct span time = span_cut(&name, ';');
		if (!inventory_add(out, name, size, 0, e))
			return false;
		struct stored *added = &out->items[out->len - 1];
		added->remote_stamp = stamp_of(time);
		if (*added->short_id && added->time_ns + SECOND < since_ns)
			free(out->items[--out->len].name);
	}
	inventory_sort(out);
	return true;
}

bool remote_find(const struct remote *r, const char *prefix, struct path *out,
		 struct strings *candidates, struct err *e)
{
	SCOPED(inventory) bundles = { 0 };

	if (!take_inventory(r, 0, &bundles, e))
		return false;
	VEC_EACH(b, &bundles) {
		if (prefix ? strcmp(path_name(b->name), prefix) != 0 &&
				     !stored_may_have_id(b, prefix)
			   : b != VEC_LAST(&bundles))
			continue;
		*out = path_format("%s", b->name);
		if (!strings_add(candidates, span_of(remote_shown(r, b->name).text), e))
			return false;
	}
	const size_t count = candidates->len;
	if (count > 1)
		return err_set(e, ERR_USAGE,
			       "%zu bundles have an id that begins with %s; give the path of one",
			       count, prefix);
	strings_release(candidates);
	return count == 1 ||
	       err_set(e, ENOENT, "%s has no bundle%s%s; 'inquest list --from' shows what it has",
		       remote_shown(r, "").text, prefix ? " with the id " : "",
		       prefix ? prefix : "");
}

struct remote_scan {
	const struct remote *remote;
	const struct inventory *bundles;
	struct catalog_entry *entries; /* one for each bundle */
	const struct list_cache *cache;
};

static bool fetch_ends(const struct remote_scan *scan, size_t first, size_t end, struct buf *out,
		       struct err *e)
{
	const struct phrase words = phrase_format("cat --tail %lu --files-from-raw -", END_SIZE);
	SCOPED_FD int names = memfd_create("names", MFD_CLOEXEC);
	SCOPED(buf) text = { 0 };

	for (const struct stored *b = scan->bundles->items + first; b < scan->bundles->items + end;
	     b++)
		if (b->size >= END_SIZE && *b->short_id &&
		    !scan->entries[b - scan->bundles->items].is_from_cache)
			buf_printf(&text, "%s\n", b->name);
	return text.len == 0 ||
	       (io_write_at(names, 0, buf_span(&text), e) &&
		rclone_run(scan->remote,
			   (struct rclone_call){ words.text, scan->remote->where.text,
						 .input = names },
			   BATCH * END_SIZE, out, e));
}

/* rclone sends the files' ends in any order, so each is matched by its label's id. */
static void describe_by_end(const struct remote_scan *scan, size_t first, size_t end,
			    struct span bytes)
{
	SCOPED(bundle) b = { 0 };
	size_t found = 0, matches = 0;

	if (!bundle_open_end(&b, &bytes, ERR_IGNORED))
		return;
	for (size_t i = first; i < end; i++)
		if (!scan->entries[i].label.id &&
		    stored_may_have_id(&scan->bundles->items[i], b.label.says.id)) {
			found = i;
			matches++;
		}
	/* Copies of one bundle may differ in their readers, so each is then opened alone. */
	if (matches == 1)
		catalog_describe(&scan->entries[found], &scan->bundles->items[found], &b);
}

static void describe_alone(const struct remote *r, const struct stored *stored,
			   struct catalog_entry *out)
{
	SCOPED(remote_file) file = { 0 };
	SCOPED(bundle) b = { 0 };
	struct err e;

	if (remote_file_open(&file, r, stored->name, stored->size, &b, &e))
		catalog_describe(out, stored, &b);
	else
		catalog_describe_damaged(out, stored, &e);
}

static bool describe_batches(struct tasks *tasks, void *context, struct err *e)
{
	const struct remote_scan *scan = context;

	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		const size_t first = n * BATCH, end = MIN(first + BATCH, scan->bundles->len);
		SCOPED(buf) ends = { 0 };
		for (size_t i = first; i < end; i++)
			list_cache_find(scan->cache, &scan->bundles->items[i], &scan->entries[i]);
		/* A bundle that this misses is opened alone below, which also gives the reason. */
		ignore_result(fetch_ends(scan, first, end, &ends, e));
		for (size_t at = 0; at < ends.len; at += END_SIZE)
			describe_by_end(scan, first, end,
					span_slice(buf_span(&ends), at, END_SIZE));
		for (size_t i = first; i < end; i++) {
			const struct stored *stored = &scan->bundles->items[i];
			struct catalog_entry *entry = &scan->entries[i];
			if (!entry->label.id)
				describe_alone(scan->remote, stored, entry);
			entry->name = arena_string(&entry->arena, span_of(stored->name));
			entry->path =
				arena_text(&entry->arena,
					   span_of(remote_shown(scan->remote, stored->name).text));
		}
	}
	return true;
}

bool remote_list(const struct remote *r, uint64_t since_ns, struct listing *out, struct err *e)
{
	SCOPED(inventory) bundles = { 0 };
	SCOPED(list_cache) cache = { 0 };

	if (!take_inventory(r, since_ns, &bundles, e) || !listing_extend(out, bundles.len, e))
		return false;
	list_cache_load(&cache, r);
	struct remote_scan scan = { r, &bundles, out->entries.items, &cache };
	if (!parallel_run(divide_up(bundles.len, BATCH), describe_batches, &scan, e))
		return false;
	list_cache_save(&cache, &bundles, out->entries.items, since_ns > 0);
	return listing_finish(out, e);
}
