#include "analyst/reading.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyst/catalog.h"
#include "analyst/remote_catalog.h"
#include "base/data/json.h"
#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "bundle/evidence/schema.h"
#include "collector/config/host_keys.h"

#define EVIDENCE_MAX (256 * MIB)
#define LOCK_TIMEOUT (5 * SECOND)

void reading_release(struct reading *r)
{
	ARRAY_EACH(part, r->parts)
		part_release(part);
	keyring_release(&r->keys);
	bundle_release(&r->bundle);
	remote_file_release(&r->remote);
	remote_objects_release(&r->remote_objects);
	object_files_release(&r->objects);
	damage_log_release(&r->damage);
}

/* Reading a bundle needs seeks, so a pipe is copied to an unnamed file first. */
static bool copy_to_temporary(int from, int *out, struct err *e)
{
	uint8_t bytes[64 * 1024];

	if (isatty(from))
		return err_set(e, ERR_USAGE, "it is a terminal, not a bundle");
	if (!draft_unnamed(out, e))
		return false;
	for (size_t got = sizeof bytes; got == sizeof bytes;)
		if (!io_read(from, bytes, sizeof bytes, UNLIMITED, &got, e) ||
		    !io_write(*out, SPAN(bytes, got), e))
			return false;
	return true;
}

static bool open_path(const char *path, int *out, struct err *e)
{
	SCOPED_FD int fd = 0;
	struct stat st = { 0 };

	if (strcmp(path, "-") != 0 && !io_open(AT_FDCWD, path, O_RDONLY, &fd, e))
		return false;
	if (fstat(fd, &st) != 0 || S_ISDIR(st.st_mode) || (S_ISCHR(st.st_mode) && !isatty(fd)))
		return err_set(e, EINVAL, "%s is a %s, not a bundle", path,
			       S_ISDIR(st.st_mode) ? "folder" : "device");
	if (fd == STDIN_FILENO || !S_ISREG(st.st_mode))
		return copy_to_temporary(fd, out, e) || err_about(e, "%s", path);
	*out = TAKE(fd);
	return true;
}

static bool is_file(const char *name)
{
	struct stat st;

	return strcmp(name, "-") == 0 || (stat(name, &st) == 0 && !S_ISDIR(st.st_mode));
}

static bool locate(struct reading *r, const struct bundle_search *where, const char *name, int *fd,
		   struct err *e)
{
	SCOPED(catalog) catalog = { 0 };
	struct found found;

	if (name && (strchr(name, '/') || is_file(name))) {
		r->path = path_format("%s", name);
		return open_path(name, fd, e);
	}
	if (!catalog_open(&catalog, where->home, e) ||
	    !catalog_find(&catalog, name, &found, where->candidates, e))
		return false;
	r->path = path_format("%s/%s", found.store->path.text, found.name.text);
	return store_open_file(found.store, found.name.text, fd, e);
}

static bool open_local(struct reading *r, const struct bundle_search *where, const char *name,
		       struct err *e)
{
	SCOPED_FD int fd = 0;

	if (!locate(r, where, name, &fd, e))
		return false;
	r->objects.folder = path_folder(r->path.text);
	r->bundle.objects = object_files_source(&r->objects);
	/* Without the lock retention may unlink the bundle, but the open file stays whole. */
	ignore_result(io_lock(fd, LOCK_SH, deadline_in(LOCK_TIMEOUT), ERR_IGNORED));
	return bundle_open(&r->bundle, &fd, e) || err_about(e, "%s", r->path.text);
}

/* `name` is a bundle on the remote `from`; or, if that is NULL, a whole remote path. */
static bool open_remote(struct reading *r, const struct bundle_search *where, const char *from,
			const char *name, struct err *e)
{
	const bool is_id = from && name && !span_ends(span_of(name), BUNDLE_SUFFIX);
	struct path within = { "" };
	struct remote remote;
	uint64_t size = 0;

	if (!remote_locate(&remote, where->home, from ? from : name, e) ||
	    (from && !remote_find(&remote, name, &within, where->candidates, e)))
		return false;
	r->path = remote_shown(&remote, within.text);
	r->remote_objects =
		(struct remote_objects){ from ? remote : remote_parent(&remote), within };
	r->bundle.objects = remote_objects_source(&r->remote_objects);
	if (!remote_file_size(&remote, within.text, &size, e) ||
	    !remote_file_open(&r->remote, &remote, within.text, size, &r->bundle, e))
		return err_about(e, "%s", r->path.text);
	return !is_id || !bundle_has_label(&r->bundle) ||
	       strncasecmp(reading_id(r), name, strlen(name)) == 0 ||
	       err_set(e, ENOENT, "%s has the id %s, and not %s", r->path.text, reading_id(r),
		       name);
}

bool reading_open(struct reading *r, const struct bundle_search *where, const char *name,
		  struct err *e)
{
	const bool is_remote_path = name && remote_is_meant(name) && !is_file(name);
	const bool is_remote_id = where->remote && !(name && (strchr(name, '/') || is_file(name)));
	SCOPED(strings) trusted = { 0 };

	r->bundle.damage = where->may_be_damaged ? &r->damage : NULL;
	if (!host_trusted(where->home, where->trust_files, &trusted, e) ||
	    !(is_remote_path || is_remote_id
		      ? open_remote(r, where, is_remote_path ? NULL : where->remote, name, e)
		      : open_local(r, where, name, e)))
		return false;
	r->file = (struct counted_reader){ r->bundle.container.file, r->progress };
	r->bundle.container.file = reader_of_counted(&r->file);
	const bool has_list = trusted.len > 0;
	if (!has_list && !host_add_own_signer(where->home, &trusted, e))
		return false;
	const char *untrusted = bundle_untrusted_signer(&r->bundle, &trusted);
	r->is_trusted = !untrusted && bundle_has_label(&r->bundle);
	r->has_untrusted_signer = has_list && untrusted;
	return !r->has_untrusted_signer ||
	       err_set(e, ERR_DAMAGED,
		       "%s: it is signed by %s, which is not among the trusted keys", r->path.text,
		       untrusted);
}

static bool explain_absence(const struct bundle *b, enum part_id id, struct err *e)
{
	const char *name = part_name(id);

	if (b->label.says.redacts && !b->label.says.parts.of[id].header_blake2b)
		return err_set(e, ENOENT, "it is a redacted copy, without a %s part", name);
	if (!b->label.says.parts.of[id].header_blake2b)
		return err_set(e, ENOENT, "it was captured without a %s part (%s)", name,
			       NAME_OR(degraded, b->label.says.degraded,
				       "there was nothing to put in it"));
	VEC_EACH(record, &b->custody)
		if (!record->says.parts.of[id].header_blake2b)
			return err_set(e, ENOENT, "its %s part %s on %.10s", name,
				       record->says.type == CUSTODY_EXPIRE ? "expired"
				       : record->says.type == CUSTODY_ERASE
					       ? "was erased"
					       : "was left out when it was shared",
				       text_or(record->says.time, "?"));
	return err_set(e, ENOENT, "it has no %s part", name);
}

bool reading_part(struct reading *r, enum part_id id, struct part **out, struct err *e)
{
	if (r->failures[id].code != 0) {
		*e = r->failures[id];
	} else if (!r->is_open[id]) {
		part_release(&r->parts[id]);
		r->parts[id] = (struct part){ 0 };
		r->is_open[id] =
			bundle_part_entry(&r->bundle, id)
				? keyring_open_part(&r->keys, &r->bundle, id, &r->parts[id], e)
				: explain_absence(&r->bundle, id, e);
	}
	if (!r->is_open[id])
		return err_about(e, "%s", r->path.text);
	*out = &r->parts[id];
	return true;
}

bool reading_core(struct reading *r, struct part **out, struct err *e)
{
	if (!reading_part(r, PART_MEMORY, out, e))
		return false;
	if (part_find(*out, "core"))
		return true;
	return damage_is_in_part(&r->damage, PART_MEMORY)
		       ? err_set(e, ERR_DAMAGED, "%s: no core is left of it", r->path.text)
		       : err_set(e, ENOENT, "%s: it has no core; 'inquest show' says why",
				 r->path.text);
}

static bool has_whole_file(const struct part *p, const char *name)
{
	const struct part_item *item = part_find(p, name);

	return item && !item->is_partial;
}

bool reading_has_lost_evidence(const struct reading *r)
{
	return r->is_open[PART_TRIAGE] ? !has_whole_file(&r->parts[PART_TRIAGE], EVIDENCE_NAME) &&
						 damage_is_in_part(&r->damage, PART_TRIAGE)
				       : r->failures[PART_TRIAGE].code == ERR_DAMAGED;
}

/*
 * About how much memory the typed evidence takes at worst, beside the JSON that it is read from.
 * Any object may become the largest item that a list has, with an object for its unknown keys.
 */
static uint64_t typed_cost(struct span text)
{
	enum { UNKNOWN_KEYS_BYTES = 256 };
	const uint64_t object_bytes =
		MAX(sizeof(struct finding), sizeof(struct thread)) + UNKNOWN_KEYS_BYTES;
	uint64_t cost = text.len;

	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '{')
			cost += object_bytes;
		else if (text.data[i] == ',')
			cost += 2 * sizeof(struct number);
	return cost;
}

static bool read_evidence_text(const struct reading *r, struct part *triage, struct buf *text,
			       struct err *e)
{
	if (!part_read(triage, EVIDENCE_NAME, EVIDENCE_MAX, text, e)) {
		e->code = e->code == ENOENT || e->code == ENODATA ? ERR_DAMAGED : e->code;
		return false;
	}
	return json_cost(buf_span(text)) + typed_cost(buf_span(text)) < r->spare_memory / 2 ||
	       err_set(e, ENOMEM, "reading it would take more memory than is to spare");
}

bool reading_evidence(struct reading *r, struct evidence *out, struct err *e)
{
	SCOPED(buf) text = { 0 };
	struct part *triage = NULL;

	if (!reading_part(r, PART_TRIAGE, &triage, e))
		return false;
	return (read_evidence_text(r, triage, &text, e) &&
		evidence_parse(buf_span(&text), out, e)) ||
	       err_about(e, "%s: " EVIDENCE_NAME, r->path.text);
}

bool reading_triage_file(struct reading *r, const char *name, size_t limit, struct buf *out,
			 struct err *e)
{
	struct part *triage = NULL;

	if (!reading_part(r, PART_TRIAGE, &triage, e))
		return false;
	return !has_whole_file(triage, name) || part_read(triage, name, limit, out, e) ||
	       err_about(e, "%s", r->path.text);
}

bool reading_spans(struct reading *r, struct time_spans *out, struct err *e)
{
	SCOPED(buf) text = { 0 };

	return reading_triage_file(r, SPANS_NAME, SPANS_SIZE_MAX, &text, e) &&
	       (time_spans_parse(buf_span(&text), out, e) || err_about(e, "%s", r->path.text));
}

uint64_t reading_part_bytes(const struct reading *r, enum part_id id)
{
	const struct member *m = container_find(&r->bundle.container,
						path_format("%s" PART_SUFFIX, part_name(id)).text);

	return m ? m->size : 0;
}

uint64_t reading_open_bytes(const struct reading *r)
{
	uint64_t sum = 0;

	for (enum part_id id = 0; id < PART_COUNT; id++)
		sum += r->is_open[id] ? reading_part_bytes(r, id) : 0;
	return sum;
}
