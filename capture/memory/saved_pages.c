#include "capture/memory/saved_pages.h"

#include "bundle/elf/arch.h"

void saved_pages_release(struct saved_pages *x)
{
	VEC_RELEASE(&x->ranges);
	buf_release(&x->bytes);
}

uint64_t saved_pages_room(const struct saved_pages *x)
{
	return subtract_capped(x->ceiling > 0 ? x->ceiling : UINT64_MAX, x->bytes.len);
}

void saved_pages_truncate(struct saved_pages *x, size_t len)
{
	size_t kept = 0;
	VEC_EACH(range, &x->ranges)
		if (range->at < len)
			x->ranges.items[kept++] = *range;
	x->ranges.len = kept;
	buf_truncate(&x->bytes, len);
}

struct span saved_pages_at(const struct saved_pages *x, uint64_t address)
{
	const struct saved_range *p = VEC_FLOOR(&x->ranges, address, address);
	if (!p)
		return (struct span){ 0 };
	return span_from(span_slice(buf_span(&x->bytes), p->at, p->len), address - p->address);
}

static bool insert(struct saved_pages *x, size_t index, uint64_t address, uint64_t len,
		   struct err *e)
{
	const struct saved_range range = { address, len, x->bytes.len };
	if (len > x->limit - x->bytes.len)
		return err_set(e, EFBIG, "there is more than we keep");
	if (len > saved_pages_room(x)) {
		x->hit_ceiling = true;
		return err_set(e, EFBIG, "there is more than we have memory for");
	}
	if (!reader_add(x->source, address, len, &x->bytes, e) || !VEC_PUSH(&x->ranges, e, range))
		return false;
	struct saved_range *slot = &x->ranges.items[index];
	memmove(slot + 1, slot, (x->ranges.len - 1 - index) * sizeof *slot);
	*slot = range;
	return true;
}

bool saved_pages_add(struct saved_pages *x, uint64_t start, uint64_t end, struct err *e)
{
	end = round_down(add_capped(end, PAGE_BYTES - 1), PAGE_BYTES);
	for (uint64_t at = round_down(start, PAGE_BYTES); at < end;) {
		uint64_t len = saved_pages_at(x, at).len;
		if (len == 0) {
			const struct saved_range *before = VEC_FLOOR(&x->ranges, address, at);
			const size_t index = before ? (size_t)(before - x->ranges.items) + 1 : 0;
			len = (index < x->ranges.len ? MIN(end, x->ranges.items[index].address)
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

static bool read_saved(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	struct saved_pages *x = context;
	if (!saved_pages_add(x, address, address + len, e))
		return false;
	for (size_t done = 0; done < len;) {
		const struct span bytes =
			span_slice(saved_pages_at(x, address + done), 0, len - done);
		if (bytes.len == 0)
			return err_set(e, ENODATA, "that address was not copied");
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

struct reader saved_pages_reader(struct saved_pages *x)
{
	return (struct reader){ read_saved, x };
}
