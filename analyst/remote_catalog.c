#include "analyst/remote_catalog.h"

#include <sys/mman.h>

#include "analyst/catalog.h"
#include "base/sys/parallel.h"
#include "collector/remote/file.h"

#define NAMES_MAX (256 * MIB)
/* A label lies at its bundle's end, and one rclone can fetch the ends of many files. */
#define END_SIZE (16 * KIB)
enum { BATCH = 256 };

static bool take_inventory(const struct remote *r, uint64_t since_ns, struct inventory *out,
			   struct err *e)
{
	SCOPED(buf) text = { 0 };

	if (!rclone_run(r,
			(struct rclone_call){ "lsf --recursive --files-only --format sp",
					      r->where.text },
			NAMES_MAX, &text, e))
		return err_about(e, "%s", remote_shown(r, "").text);
	for (struct span rest = buf_span(&text); rest.len > 0;) {
		struct span name = span_cut(&rest, '\n');
		uint64_t size = 0;
		if (!span_to_u64(span_cut(&name, ';'), 10, &size) ||
		    !span_ends(name, BUNDLE_SUFFIX))
			continue;
		if (!inventory_add(out, name, size, 0, e))
			return false;
		struct stored *added = &out->items[out->len - 1];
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

struct listing {
	const struct remote *remote;
	struct inventory bundles;
	json_t **entries;
};

static void listing_release(struct listing *l)
{
	for (size_t i = 0; l->entries && i < l->bundles.len; i++)
		json_decref(l->entries[i]);
	free(l->entries);
	inventory_release(&l->bundles);
}

static bool fetch_ends(const struct listing *l, size_t first, size_t end, struct buf *out,
		       struct err *e)
{
	const struct path words = path_format("cat --tail %lu --files-from-raw -", END_SIZE);
	SCOPED_FD int names = memfd_create("names", MFD_CLOEXEC);
	SCOPED(buf) text = { 0 };

	for (const struct stored *b = l->bundles.items + first; b < l->bundles.items + end; b++)
		if (b->size >= END_SIZE && *b->short_id)
			buf_printf(&text, "%s\n", b->name);
	return text.len == 0 || (io_write_at(names, 0, buf_span(&text), e) &&
				 rclone_run(l->remote,
					    (struct rclone_call){ words.text, l->remote->where.text,
								  .input = names },
					    BATCH * END_SIZE, out, e));
}

/* The ends come in any order, so each is known by its label's id. */
static void describe_by_end(const struct listing *l, size_t first, size_t end, struct span bytes)
{
	SCOPED(bundle) b = { 0 };

	if (!bundle_open_end(&b, &bytes, ERR_IGNORED))
		return;
	for (size_t i = first; i < end; i++)
		if (!l->entries[i] &&
		    stored_may_have_id(&l->bundles.items[i], json_text(b.label.json, "id"))) {
			l->entries[i] = catalog_describe(&l->bundles.items[i], &b, NULL);
			return;
		}
}

static json_t *describe_alone(const struct remote *r, const struct stored *stored)
{
	SCOPED(remote_file) file = { 0 };
	SCOPED(bundle) b = { 0 };
	struct err e;

	const bool is_open = remote_file_open(&file, r, stored->name, stored->size, &b, &e);
	return catalog_describe(stored, &b, is_open ? NULL : &e);
}

static bool describe_batches(struct tasks *tasks, void *context, struct err *e)
{
	const struct listing *l = context;

	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		const size_t first = n * BATCH, end = MIN(first + BATCH, l->bundles.len);
		SCOPED(buf) ends = { 0 };
		/* Whichever it fails for are tried alone, and then say why. */
		ignore_result(fetch_ends(l, first, end, &ends, e));
		for (size_t at = 0; at < ends.len; at += END_SIZE)
			describe_by_end(l, first, end, span_slice(buf_span(&ends), at, END_SIZE));
		for (size_t i = first; i < end; i++) {
			const struct stored *stored = &l->bundles.items[i];
			l->entries[i] =
				l->entries[i] ? l->entries[i] : describe_alone(l->remote, stored);
			json_put_text(l->entries[i], "path",
				      remote_shown(l->remote, stored->name).text);
		}
	}
	return true;
}

bool remote_list(const struct remote *r, uint64_t since_ns, json_t **out, struct err *e)
{
	SCOPED(listing) l = { .remote = r };
	json_auto_t *all = json_array();

	if (!take_inventory(r, since_ns, &l.bundles, e) ||
	    !((l.entries = calloc(l.bundles.len + 1, sizeof(json_t *))) || err_memory(e)) ||
	    !parallel_run(divide_up(l.bundles.len, BATCH), describe_batches, &l, e))
		return false;
	for (size_t i = 0; i < l.bundles.len; i++)
		json_array_append(all, l.entries[i]);
	if (!json_sort(all, "time"))
		return err_memory(e);
	*out = json_incref(all);
	return true;
}
