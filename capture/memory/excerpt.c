#include "capture/memory/excerpt.h"

#include "bundle/elf/arch.h"

void excerpt_release(struct excerpt *x)
{
	VEC_RELEASE(&x->pieces);
	buf_release(&x->bytes);
}

void excerpt_truncate(struct excerpt *x, size_t len)
{
	size_t kept = 0;
	VEC_EACH(piece, &x->pieces)
		if (piece->at < len)
			x->pieces.items[kept++] = *piece;
	x->pieces.len = kept;
	buf_truncate(&x->bytes, len);
}

struct span excerpt_at(const struct excerpt *x, uint64_t address)
{
	const struct piece *p = VEC_FLOOR(&x->pieces, address, address);
	if (!p)
		return (struct span){ 0 };
	return span_from(span_slice(buf_span(&x->bytes), p->at, p->len), address - p->address);
}

static bool insert(struct excerpt *x, size_t index, uint64_t address, uint64_t len, struct err *e)
{
	const struct piece piece = { address, len, x->bytes.len };
	if (len > x->limit - x->bytes.len)
		return err_set(e, EFBIG, "there is more than we keep");
	if (!reader_add(x->source, address, len, &x->bytes, e) || !VEC_PUSH(&x->pieces, e, piece))
		return false;
	struct piece *slot = &x->pieces.items[index];
	memmove(slot + 1, slot, (x->pieces.len - 1 - index) * sizeof *slot);
	*slot = piece;
	return true;
}

bool excerpt_add(struct excerpt *x, uint64_t start, uint64_t end, struct err *e)
{
	end = round_down(add_capped(end, PAGE_BYTES - 1), PAGE_BYTES);
	for (uint64_t at = round_down(start, PAGE_BYTES); at < end;) {
		uint64_t len = excerpt_at(x, at).len;
		if (len == 0) {
			const struct piece *before = VEC_FLOOR(&x->pieces, address, at);
			const size_t index = before ? (size_t)(before - x->pieces.items) + 1 : 0;
			len = (index < x->pieces.len ? MIN(end, x->pieces.items[index].address)
						     : end) -
			      at;
			if (!x->source.read)
				return err_set(e, ENODATA, "that address was not copied");
			if (!insert(x, index, at, len, e))
				return false;
		}
		at += len;
	}
	return true;
}

static bool read_excerpt(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	struct excerpt *x = context;
	if (!excerpt_add(x, address, address + len, e))
		return false;
	for (size_t done = 0; done < len;) {
		const struct span bytes = span_slice(excerpt_at(x, address + done), 0, len - done);
		if (bytes.len == 0)
			return err_set(e, ENODATA, "that address was not copied");
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

struct reader excerpt_reader(struct excerpt *x)
{
	return (struct reader){ read_excerpt, x };
}
