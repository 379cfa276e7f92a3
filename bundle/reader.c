#include "bundle/reader.h"

#include "base/sys/io.h"
#include "bundle/salvage/members.h"
#include "bundle/tar.h"

void bundle_release(struct bundle *b)
{
	VEC_EACH(record, &b->custody)
		document_release(record);
	VEC_RELEASE(&b->custody);
	document_release(&b->label);
	document_release(&b->cover);
	container_release(&b->container);
	fd_release(&b->fd);
}

const struct document *bundle_latest(const struct bundle *b)
{
	return b->custody.len > 0 ? VEC_LAST(&b->custody) : &b->label;
}

const struct signed_part *bundle_part_entry(const struct bundle *b, enum part_id id)
{
	return label_part(&bundle_latest(b)->says, id);
}

const struct signed_part *bundle_payload_entry(const struct bundle *b, enum part_id id)
{
	const struct signed_part *entry = &b->label.says.parts.of[id];

	VEC_EACH(record, &b->custody)
		if (record->says.parts.of[id].blake2b)
			entry = &record->says.parts.of[id];
	return bundle_part_entry(b, id) ? entry : NULL;
}

bool bundle_is_reencrypted(const struct bundle *b, enum part_id id)
{
	const struct signed_part *now = bundle_payload_entry(b, id);
	const struct signed_part *first = &b->label.says.parts.of[id];

	return now && !(text_equal(now->blake2b, first->blake2b) &&
			number_equal(now->size, first->size) && now->objects.len == 0);
}

const struct object_entries *bundle_objects(const struct bundle *b)
{
	static const struct object_entries none;
	const struct signed_part *binaries = bundle_payload_entry(b, PART_BINARIES);

	return binaries ? &binaries->objects : &none;
}

bool bundle_has_step(const struct bundle *b, enum custody_type type)
{
	VEC_EACH(record, &b->custody)
		if (record->says.type == type)
			return true;
	return false;
}

const struct document *bundle_escrow_document(const struct bundle *b)
{
	const struct document *found = &b->label;

	VEC_EACH(record, &b->custody)
		if (record->says.type == CUSTODY_REKEY && record->says.escrow.len > 0)
			found = record;
	return found;
}

static bool is_of_part(const struct member *m, enum part_id id)
{
	struct span name = span_of(m->name);
	return span_skip(&name, part_name(id)) &&
	       (span_is(name, PART_SUFFIX) || span_is(name, BLOCKS_SUFFIX));
}

/* The number of the custody record that a member belongs to, or 0. */
static uint64_t custody_number(const struct member *m)
{
	struct span name = span_of(m->name);
	uint64_t n = 0;
	span_chop(&name, SIGNATURE_SUFFIX);
	const bool is_record = span_skip(&name, "custody/") && span_chop(&name, ".json") &&
			       !span_starts(name, "0") && span_to_u64(name, 10, &n);
	return is_record ? n : 0;
}

bool bundle_covers(const struct bundle *b, const struct member *m)
{
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (is_of_part(m, id))
			return bundle_part_entry(b, id) != NULL;
		else if (text_equal(m->name,
				    path_format("%s" ORIGINAL_BLOCKS_SUFFIX, part_name(id)).text))
			return bundle_is_reencrypted(b, id);
	if (custody_number(m) > 0)
		return custody_number(m) <= b->custody.len;
	struct span name = span_of(m->name);
	span_chop(&name, SIGNATURE_SUFFIX);
	return span_is(name, LABEL_NAME) || (b->cover.json && span_is(name, CAPTURE_NAME));
}

static bool read_signed(const struct bundle *b, const char *name, struct document *out,
			struct err *e)
{
	return document_read(&b->container, name, out, e) &&
	       (b->is_for_listing || document_verify(out, name, e));
}

static bool read_custody(struct bundle *b, struct err *e)
{
	uint64_t last = 0;
	VEC_EACH(m, &b->container.members)
		last = MAX(last, custody_number(m));
	if (last > CUSTODY_MAX)
		return err_set(e, ERR_DAMAGED, "it has more than the limit of %d custody records",
			       CUSTODY_MAX);
	for (size_t n = 1; n <= last; n++) {
		SCOPED(document) record = { 0 };
		if (!read_signed(b, path_format(CUSTODY_FORMAT, n).text, &record, e) ||
		    !custody_check(record.json, n, bundle_latest(b), e) ||
		    !VEC_PUSH(&b->custody, e, TAKE(record)))
			return false;
	}
	return true;
}

static bool check_parts_present(const struct bundle *b, struct err *e)
{
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		size_t members = 0;
		VEC_EACH(m, &b->container.members)
			members += is_of_part(m, id);
		if (bundle_part_entry(b, id) && members != 2)
			return err_set(e, ERR_DAMAGED, "its %s part is missing", part_name(id));
		if (!bundle_part_entry(b, id) && members != 0)
			return err_set(e, ERR_DAMAGED, "it has a %s part that nobody signed for",
				       part_name(id));
	}
	return true;
}

static bool starts_as_tar(struct reader file)
{
	char magic[sizeof TAR_MAGIC - 1] = { 0 };
	return reader_read(file, TAR_MAGIC_AT, magic, sizeof magic, ERR_IGNORED) &&
	       span_is(SPAN_OF_ARRAY(magic), TAR_MAGIC);
}

/* inquest ends a bundle with a signature: its header, one block of text, and the end marker. */
static bool ends_as_bundle(struct reader file, uint64_t size)
{
	const uint64_t header_at = subtract_capped(size, 2 * TAR_BLOCK + TAR_END_SIZE);
	SCOPED(tar_entry) entry = { 0 };
	return tar_parse(file, size, header_at, &entry, ERR_IGNORED) &&
	       span_ends(buf_span(&entry.name), ".json" SIGNATURE_SUFFIX);
}

static bool has_known_member(const struct bundle *b)
{
	VEC_EACH(m, &b->container.members)
		if (span_starts(span_of(m->name), LABEL_NAME) ||
		    span_ends(span_of(m->name), PART_SUFFIX))
			return true;
	return false;
}

static bool read_label(struct bundle *b, struct err *e)
{
	if (!read_signed(b, LABEL_NAME, &b->label, e))
		return false;
	if (number_equal(b->label.says.format, number_of(COVER_FORMAT)) &&
	    !json_at(b->label.json, "parts")) {
		b->cover = TAKE(b->label);
		if (!read_signed(b, CAPTURE_NAME, &b->label, e))
			return false;
	}
	return label_check(b->label.json, e);
}

static bool check_cover(const struct bundle *b, struct err *e)
{
	bool is_due = false;

	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct signed_part *entry = bundle_payload_entry(b, id);
		if (b->label.says.parts.of[id].objects.len > 0 ||
		    (id != PART_BINARIES && entry && entry->objects.len > 0))
			return err_set(e, ERR_DAMAGED, "it lists objects where there can be none");
		is_due = is_due || bundle_is_reencrypted(b, id);
	}
	return (is_due ? text_equal(b->cover.says.id, b->label.says.id) &&
				 text_equal(b->cover.says.signer, bundle_latest(b)->says.signer)
		       : !b->cover.json) ||
	       err_set(e, ERR_DAMAGED, LABEL_NAME " does not agree with its last custody record");
}

static bool read_documents(struct bundle *b, struct err *e)
{
	return read_label(b, e) && read_custody(b, e) && check_cover(b, e);
}

/* A failure that is damage is noted, and forgiven, if the bundle has a log. */
static bool note_fault(const struct bundle *b, const struct err *e)
{
	return b->damage && damage_note_error(b->damage, (struct damage){ DAMAGE_FAULT }, e);
}

static bool list_members(struct bundle *b, struct reader file, struct err *e)
{
	const bool is_tar = starts_as_tar(file) || ends_as_bundle(file, b->size);
	if (is_tar ? container_open(&b->container, file, b->size, e)
		   : err_set(e, ERR_DAMAGED, "it has no tar header at its start")) {
		b->is_recognised = has_known_member(b);
	} else if (note_fault(b, e)) {
		container_release(&b->container);
		if (!members_search(&b->container, file, b->size, e))
			return false;
		b->is_recognised = has_known_member(b);
	} else if (is_tar) {
		b->is_recognised = true;
		return false;
	}
	return b->is_recognised || err_set(e, ERR_DAMAGED, "it is not an inquest bundle");
}

static bool salvage_documents(struct bundle *b, struct err *e)
{
	if (read_label(b, e))
		return (read_custody(b, e) && check_cover(b, e) && check_parts_present(b, e)) ||
		       note_fault(b, e);
	document_release(&b->label);
	return note_fault(b, e);
}

bool bundle_open_reader(struct bundle *b, struct reader file, uint64_t size, struct err *e)
{
	uint8_t first_byte = 0;
	b->size = size;
	/* A file that cannot be read at all is not thereby damaged. */
	if (!reader_read(file, 0, &first_byte, size > 0, e) || !list_members(b, file, e))
		return false;
	return b->damage ? salvage_documents(b, e)
			 : read_documents(b, e) && check_parts_present(b, e);
}

bool bundle_open(struct bundle *b, int *fd, struct err *e)
{
	struct stat st;
	b->fd = TAKE(*fd);
	if (fstat(b->fd, &st) != 0 || !S_ISREG(st.st_mode))
		return err_set(e, EINVAL, "it is not a regular file, and a bundle must be one");
	return bundle_open_reader(b, reader_of_fd(&b->fd), (uint64_t)st.st_size, e);
}

bool bundle_open_end(struct bundle *b, struct span *end, struct err *e)
{
	while (end->len > 0 && !span_is(span_string(span_slice(*end, 0, TAR_BLOCK)), LABEL_NAME))
		*end = span_from(*end, TAR_BLOCK);
	return container_open(&b->container, reader_of_span(end), end->len, e) &&
	       read_documents(b, e);
}

const char *bundle_untrusted_signer(const struct bundle *b, const struct strings *trusted)
{
	for (size_t n = 0; n <= b->custody.len && bundle_has_label(b); n++) {
		const struct document *d = n == 0 ? &b->label : &b->custody.items[n - 1];
		if (!strings_have(trusted, d->says.signer))
			return d->says.signer;
	}
	return NULL;
}

void sealed_part_release(struct sealed_part *p)
{
	age_header_release(&p->header);
	buf_release(&p->header_text);
	buf_release(&p->hash_lines);
	buf_release(&p->original_hash_lines);
}

static bool read_hash_lines(const struct bundle *b, enum part_id id, const char *suffix,
			    const struct signed_part *entry, struct buf *out, struct err *e)
{
	const uint64_t blocks = divide_up(entry->size.value, PAYLOAD_BLOCK_SIZE);

	return container_read(&b->container, path_format("%s%s", part_name(id), suffix).text,
			      blocks * PAYLOAD_HASH_LINE_SIZE, out, e) &&
	       (text_equal(entry->blake2b, hash_of(buf_span(out)).hex) ||
		err_set(e, ERR_DAMAGED, "its block hashes are not the ones that were signed"));
}

static bool read_sealed(const struct bundle *b, enum part_id id, struct sealed_part *p,
			struct err *e)
{
	const struct signed_part *stored = bundle_payload_entry(b, id);
	const struct member *m =
		container_find(&b->container, path_format("%s" PART_SUFFIX, part_name(id)).text);
	const uint64_t size = stored->size.value;
	if (!m)
		return err_set(e, ERR_DAMAGED, "it is missing");
	if (m->size <= size || m->size - size > AGE_HEADER_MAX)
		return err_set(e, ERR_DAMAGED, "its size is not the one that was signed");

	if (!reader_add(b->container.file, m->offset, m->size - size, &p->header_text, e))
		return false;
	if (!text_equal(bundle_part_entry(b, id)->header_blake2b,
			hash_of(buf_span(&p->header_text)).hex))
		return err_set(e, ERR_DAMAGED, "its header or size is not the one that was signed");
	if (!age_header_parse(buf_span(&p->header_text), &p->header, e))
		return false;
	if (p->header.text.len != p->header_text.len)
		return err_set(e, ERR_DAMAGED, "its payload does not start where its header ends");

	if (!read_hash_lines(b, id, BLOCKS_SUFFIX, stored, &p->hash_lines, e) ||
	    (bundle_is_reencrypted(b, id) &&
	     !read_hash_lines(b, id, ORIGINAL_BLOCKS_SUFFIX, &b->label.says.parts.of[id],
			      &p->original_hash_lines, e)))
		return false;
	p->payload = (struct payload){ b->container.file, m->offset + p->header_text.len, size,
				       buf_span(&p->hash_lines), NULL };
	return true;
}

static bool about_part(enum part_id id, struct err *e)
{
	return err_about(e, "the %s part", part_name(id));
}

bool bundle_sealed_part(const struct bundle *b, enum part_id id, struct sealed_part *out,
			struct err *e)
{
	if (!bundle_part_entry(b, id))
		return err_set(e, ENOENT, "it has no %s part", part_name(id));
	return read_sealed(b, id, out, e) || about_part(id, e);
}

static bool verify_objects(const struct bundle *b, enum part_id id, struct err *e)
{
	VEC_EACH(entry, &bundle_payload_entry(b, id)->objects) {
		struct reader file;
		if (!b->objects.open(b->objects.context, entry, &file, e) ||
		    !object_verify(entry, file, e)) {
			e->code = e->code == ENODATA ? ERR_DAMAGED : e->code;
			return false;
		}
	}
	return true;
}

static bool check_object_source(const struct bundle *b, enum part_id id, struct err *e)
{
	return b->objects.open || bundle_payload_entry(b, id)->objects.len == 0 ||
	       err_set(e, ENODATA, "its objects are not at hand");
}

bool bundle_verify_part(const struct bundle *b, enum part_id id, struct err *e)
{
	SCOPED(sealed_part) sealed = { 0 };
	return bundle_sealed_part(b, id, &sealed, e) &&
	       ((payload_verify(&sealed.payload, e) && check_object_source(b, id, e) &&
		 verify_objects(b, id, e)) ||
		about_part(id, e));
}

bool bundle_open_payload(const struct bundle *b, struct sealed_part *sealed, struct part *out,
			 struct err *e)
{
	const struct payload *stored = &sealed->payload;
	const uint64_t size = b->label.says.parts.of[out->id].size.value;

	if (!bundle_is_reencrypted(b, out->id)) {
		out->hash_lines = TAKE(sealed->hash_lines);
		return part_open(out, stored->file, stored->offset, stored->size, e);
	}
	struct original *o = out->original = calloc(1, sizeof *o);
	if (!o)
		return err_memory(e);
	o->stored_key = TAKE(out->key);
	o->stored = (struct age_chunks){ stored->file, stored->offset, stored->size };
	out->hash_lines = TAKE(sealed->original_hash_lines);
	if (!check_object_source(b, out->id, e) ||
	    !original_open(o, size, &bundle_payload_entry(b, out->id)->objects, b->objects, e) ||
	    !age_key_new(&out->key, e))
		return false;
	*out->key.secrets = *o->key.secrets;
	return part_open(out, original_payload(o), 0, size, e);
}

bool bundle_open_part(const struct bundle *b, enum part_id id, struct unlocker keys,
		      struct part *out, struct err *e)
{
	SCOPED(sealed_part) sealed = { 0 };
	if (!bundle_sealed_part(b, id, &sealed, e))
		return false;
	out->id = id;
	if (keys.unlock(keys.context, &sealed.header, &out->key, e) &&
	    bundle_open_payload(b, &sealed, out, e))
		return true;
	part_release(out);
	return about_part(id, e);
}
