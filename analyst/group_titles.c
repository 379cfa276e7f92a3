#include "analyst/group_titles.h"

#include "analysis/findings/findings.h"
#include "analysis/summary/title.h"
#include "base/sys/draft.h"
#include "bundle/age/file.h"
#include "bundle/hash.h"
#include "collector/audit.h"

enum { TITLE_MAX = 200 };

struct digest {
	const char *title;
	struct build build;
	json_t *unknown;
};

static STRUCT_SHAPE(digest, FIELD(digest, title), STRUCT_FIELD(digest, build, build));

static bool read_digest(const struct titling *t, const struct catalog_entry *entry,
			struct arena *arena, struct digest *out)
{
	const struct path path =
		t->remote ? remote_path(t->remote, entry->name) : path_format("%s", entry->path);
	SCOPED(reading) r = { .spare_memory = t->spare_memory };
	SCOPED(evidence) ev = { 0 };
	SCOPED(buf) title = { 0 };

	r.keys = TAKE(*t->keys);
	const bool is_read = reading_open(&r, &t->where, path.text, ERR_IGNORED) &&
			     reading_evidence(&r, &ev, ERR_IGNORED);
	*t->keys = TAKE(r.keys);
	if (!is_read)
		return false;
	audit_record("list", reading_id(&r), r.path.text, "its title");
	findings_derive(&ev);
	title_text(&title, &ev);
	const struct module_info *program = evidence_main_module(&ev);
	out->title = arena_text(arena, span_slice(buf_span(&title), 0, TITLE_MAX));
	out->build.version = arena_text(arena, span_slice(span_of(version_of(&ev)), 0, TITLE_MAX));
	out->build.id = arena_text(
		arena, span_slice(span_of(program ? program->build_id : NULL), 0, TITLE_MAX));
	return true;
}

/* Empty where there is no cache, as for a store, which is quick to read. */
static struct path cache_path(const struct titling *t, const struct catalog_entry *entry,
			      const struct recipient *reader)
{
	if (!t->remote || !*t->remote->cache.text || !reader || t->where.trust_files->len > 0)
		return (struct path){ "" };
	const struct path key =
		path_format("%s %s %lu", reader->text, entry->path, entry->size_bytes.value);
	return path_format("%s/%.32s.age", t->remote->cache.text, hash_of(span_of(key.text)).hex);
}

static bool load_digest(const struct titling *t, const char *path, struct arena *arena,
			struct digest *out)
{
	SCOPED(buf) file = { 0 };
	SCOPED(buf) text = { 0 };
	json_auto_t *json = NULL;

	return *path && io_read_file(AT_FDCWD, path, MIB, &file, ERR_IGNORED) &&
	       age_file_open(buf_span(&file), &(struct age_opener){ &t->keys->open }, &text,
			     ERR_IGNORED) &&
	       json_parse(buf_span(&text), &json, ERR_IGNORED) &&
	       shape_read(&digest_shape, json, arena, out);
}

/* It comes from a triage part, so it is kept encrypted, to the key that read it. */
static void save_digest(const struct recipient *reader, const char *path, const struct digest *d)
{
	json_auto_t *json = NULL;
	SCOPED(buf) text = { 0 };
	SCOPED(buf) file = { 0 };

	if (!*path || !shape_write(&digest_shape, d, &json))
		return;
	json_format(&text, json, JSON_COMPACT);
	ignore_result(age_file_seal_for(&file, buf_span(&text), reader, ERR_IGNORED) &&
		      draft_save(path, buf_span(&file), 0600, DRAFT_REPLACE, ERR_IGNORED));
}

/* The label names the readers, which spares fetching a bundle that no key of ours opens. */
static const struct recipient *find_reader(const struct keyring *k,
					   const struct catalog_entry *entry)
{
	for (size_t i = 0; i < k->open.len; i++)
		if (texts_have(&entry->readers, k->open.items[i].public.text))
			return &k->open.items[i].public;
	return NULL;
}

static struct digest digest_of(const struct titling *t, const struct catalog_entry *entry,
			       struct arena *arena)
{
	const struct recipient *reader = entry ? find_reader(t->keys, entry) : NULL;
	struct digest d = { 0 };

	if (!entry || (!reader && t->keys->locked.len + t->keys->open.plugins.buf.len == 0))
		return d;
	const struct path cached = cache_path(t, entry, reader);
	if (!load_digest(t, cached.text, arena, &d) && read_digest(t, entry, arena, &d) && reader)
		save_digest(reader, cached.text, &d);
	return d;
}

void group_add_title(const struct titling *t, struct crash_group *group, struct arena *arena)
{
	const struct digest last = digest_of(t, group->newest, arena);
	const struct digest first =
		group->oldest == group->newest ? last : digest_of(t, group->oldest, arena);

	group->title = text_or(last.title, first.title);
	group->first_build = first.build;
	group->last_build = last.build;
}
