#include "bundle/part/file_writer.h"

/* A smaller file is not worth a file of its own on a remote. */
#define OBJECT_MIN (8 * KIB)
/* More than any frame that we write takes. */
#define PACKED_MAX (2 * MIB)

struct hashing {
	struct reader file;
	struct hasher hasher;
};

// NOLINTNEXTLINE(readability-non-const-parameter): a source may lower `len`
static bool read_and_hash(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	struct hashing *h = context;

	if (!reader_read(h->file, offset, into, *len, e))
		return false;
	hasher_add(&h->hasher, SPAN(into, *len));
	return true;
}

static bool compress(struct part_writer *w, struct tar_header header, struct reader file,
		     struct hash *hash, struct err *e)
{
	struct hashing h = { file };

	hasher_begin(&h.hasher);
	if (!part_add(w, header, (struct source){ read_and_hash, &h, true }, e))
		return false;
	*hash = hasher_end(&h.hasher);
	return true;
}

/* The secret goes on from the content, and BLAKE2b cannot be extended, so `hash` does not give it.
 */
static bool derive_secret(const struct part_writer *w, struct tar_header header, struct reader file,
			  struct object *o, struct hash *hash, struct err *e)
{
	struct hashing h = { file };
	SCOPED(buf) bytes = { 0 };

	hasher_begin(&h.hasher);
	if (!buf_extend(&bytes, MIN(header.size, MIB)))
		return err_memory(e);
	for (uint64_t at = 0; at < header.size; at += bytes.len)
		if (!read_and_hash(&h, at, bytes.data,
				   &(size_t){ MIN(bytes.len, header.size - at) }, e))
			return false;
	struct hasher content = h.hasher;
	*hash = hasher_end(&content);
	buf_truncate(&bytes, 0);
	buf_printf(&bytes, "inquest/object %s %s", w->cache.readers.hex, header.name);
	buf_add_le(&bytes, header.size, sizeof header.size);
	hasher_add(&h.hasher, buf_span(&bytes));
	crypto_generichash_final(&h.hasher.state, o->secret, sizeof o->secret);
	return buf_check(&bytes, e);
}

static bool copy_frames(struct part_writer *w, const struct object *o, struct err *e)
{
	SCOPED(buf) packed = { 0 };

	for (uint64_t at = 0; at < o->len || packed.len > 0;) {
		const size_t len = MIN(PACKED_MAX - packed.len, o->len - at);
		uint8_t *into = buf_extend(&packed, len);
		if (!into)
			return err_memory(e);
		const bool is_read = object_read(o, at, into, len, e);
		const size_t size =
			is_read ? ZSTD_findFrameCompressedSize(packed.data, packed.len) : 0;
		if (!is_read || ZSTD_isError(size)) {
			w->cache.discard(w->cache.context, o);
			return err_set(e, ERR_RETRY, "the object %s cannot be read", o->hash.hex);
		}
		if (!frames_add_packed(&w->frames, SPAN(packed.data, size), e))
			return false;
		buf_drop_front(&packed, size);
		at += len;
	}
	return true;
}

bool part_add_file(struct part_writer *w, const char *name, struct reader file, uint64_t size,
		   struct hash *hash, struct err *e)
{
	const struct tar_header header = { .name = name, .type = TAR_FILE, .size = size };
	struct object *o = w->cache.find && size >= OBJECT_MIN ? objects_add(&w->objects) : NULL;
	struct hash first;

	if (!o)
		return compress(w, header, file, hash, e);
	if (!derive_secret(w, header, file, o, &first, e) || !frames_close(&w->frames, e))
		return false;
	o->offset = w->frames.payload.plain_size;
	if (w->cache.find(w->cache.context, o)) {
		*hash = first;
		return part_list_entry(w, &header, e) && copy_frames(w, o, e);
	}
	if (!compress(w, header, file, hash, e) || !frames_close(&w->frames, e))
		return false;
	o->len = w->frames.payload.plain_size - o->offset;
	/* A file that changed meanwhile must not stand for what it was, in others' bundles. */
	if (!text_equal(first.hex, hash->hex))
		w->objects.len--;
	return true;
}
