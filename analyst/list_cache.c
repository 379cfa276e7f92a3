#include "analyst/list_cache.h"

#include "base/sys/draft.h"
#include "bundle/evidence/schema.h"
#include "bundle/hash.h"

#define CACHE_MAX GIB

/* A line has a key, a space, and this. */
struct cached {
	struct label label;
	uint64_t part_bits;
	struct texts readers, objects;
	json_t *unknown;
};

static STRUCT_SHAPE(cached, STRUCT_FIELD(cached, label, label), FIELD(cached, part_bits),
		    ARRAY_FIELD(cached, readers), ARRAY_FIELD(cached, objects));

void list_cache_release(struct list_cache *c)
{
	buf_release(&c->text);
	index_release(&c->places);
	VEC_RELEASE(&c->lines);
}

void list_cache_load(struct list_cache *c, const struct remote *r)
{
	if (!*r->cache.text)
		return;
	c->path = path_format("%s/%.32s.list", r->cache.text, hash_of(span_of(r->where.text)).hex);
	if (!home_read_guarded(c->path.text, CACHE_MAX, &c->text, ERR_IGNORED))
		return;
	for (struct span rest = buf_span(&c->text); rest.len > 0;) {
		struct span line = span_cut(&rest, '\n');
		const struct span key = span_cut(&line, ' ');
		struct span *slot = INDEX_ENTRY(&c->places, &c->lines, key);
		if (slot)
			*slot = line;
	}
}

/* Whatever replaces a bundle changes its size, or at least its time. */
static struct phrase key_of(const struct stored *b)
{
	const struct path identity = path_format("%lu %lu %s", b->size, b->remote_stamp, b->name);

	return phrase_format("%.24s", hash_of(span_of(identity.text)).hex);
}

static struct span line_of(const struct list_cache *c, const struct stored *bundle)
{
	size_t at = 0;

	return index_find(&c->places, span_of(key_of(bundle).text), &at) ? c->lines.items[at]
									 : (struct span){ 0 };
}

bool list_cache_find(const struct list_cache *c, const struct stored *bundle,
		     struct catalog_entry *out)
{
	const struct span line = line_of(c, bundle);
	json_auto_t *json = NULL;
	struct cached known = { 0 };

	if (line.len == 0 || !json_parse(line, &json, ERR_IGNORED) ||
	    !shape_read(&cached_shape, json, &out->arena, &known) || !known.label.id)
		return false;
	out->label = known.label;
	out->readers = known.readers;
	out->objects = known.objects;
	out->size_bytes = number_of(bundle->size);
	out->parts.is_known = out->is_from_cache = true;
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (known.part_bits >> id & 1)
			LIST_PUSH(&out->arena, &out->parts, id);
	return true;
}

static void add_line(struct buf *out, const struct stored *bundle,
		     const struct catalog_entry *entry)
{
	struct cached known = { entry->label, .readers = entry->readers,
				.objects = entry->objects };
	json_auto_t *json = NULL;

	known.label.parts = (struct signed_parts){ 0 };
	known.label.parts.of[PART_MEMORY].size = entry->label.parts.of[PART_MEMORY].size;
	VEC_EACH(id, &entry->parts)
		known.part_bits |= UINT64_C(1) << *id;
	if (entry->arena.failed || !shape_write(&cached_shape, &known, &json))
		return;
	buf_printf(out, "%s ", key_of(bundle).text);
	json_format(out, json, JSON_COMPACT);
}

void list_cache_save(const struct list_cache *c, const struct inventory *bundles,
		     const struct catalog_entry *entries, bool is_partial)
{
	SCOPED(buf) text = { 0 };
	size_t found = 0, read = 0;

	for (size_t i = 0; i < bundles->len; i++) {
		found += entries[i].is_from_cache;
		read += !entries[i].is_from_cache && !entries[i].damaged;
	}
	if (!*c->path.text || (read == 0 && (is_partial || found == c->lines.len)))
		return;
	if (is_partial)
		buf_add(&text, buf_span(&c->text));
	for (size_t i = 0; i < bundles->len; i++) {
		const struct stored *b = &bundles->items[i];
		const struct span line = line_of(c, b);
		if (entries[i].is_from_cache && !is_partial)
			buf_printf(&text, "%s %.*s\n", key_of(b).text, SPAN_ARG(line));
		else if (!entries[i].is_from_cache && !entries[i].damaged)
			add_line(&text, b, &entries[i]);
	}
	ignore_result(!text.failed &&
		      io_make_folders(path_folder(c->path.text).text, 0700, ERR_IGNORED) &&
		      draft_save(c->path.text, buf_span(&text), 0600, DRAFT_REPLACE, ERR_IGNORED));
}
