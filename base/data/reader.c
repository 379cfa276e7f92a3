#include "base/data/reader.h"

#include <unistd.h>

static bool read_span(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	const struct span bytes = span_slice(*(const struct span *)context, offset, len);
	if (bytes.len != len)
		return err_set(e, ENODATA, "the data ends early");
	memcpy(into, bytes.data, len);
	return true;
}

static bool read_fd(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = 0;
		if (add_capped(offset, len) <= INT64_MAX)
			n = pread(*(const int *)context, into + done, len - done,
				  (off_t)(offset + done));
		if (n == 0)
			return err_set(e, ENODATA, "the file ends early");
		if (n < 0 && errno != EINTR)
			return err_errno(e, "cannot read");
		done += (size_t)MAX(n, 0);
	}
	return true;
}

struct reader reader_of_span(struct span *bytes)
{
	return (struct reader){ read_span, bytes };
}

struct reader reader_of_fd(int *fd)
{
	return (struct reader){ read_fd, fd };
}

bool reader_read(struct reader r, uint64_t offset, void *into, size_t len, struct err *e)
{
	if (len > UINT64_MAX - offset)
		return err_set(e, ENODATA, "an offset is out of range");
	return len == 0 || r.read(r.context, offset, into, len, e);
}

bool reader_add(struct reader r, uint64_t offset, size_t len, struct buf *out, struct err *e)
{
	uint8_t *into = buf_extend(out, len);
	if (!into)
		return err_memory(e);
	if (reader_read(r, offset, into, len, e))
		return true;
	buf_truncate(out, out->len - len);
	return false;
}

bool reader_le(struct reader r, uint64_t offset, size_t width, uint64_t *out)
{
	uint8_t bytes[8];
	if (!reader_read(r, offset, bytes, width, ERR_IGNORED))
		return false;
	*out = span_le(SPAN(bytes, width), 0, width);
	return true;
}

bool reader_add_string(struct reader r, uint64_t offset, size_t limit, struct buf *out)
{
	enum { STEP = 256 }; /* divides the page size */
	for (size_t done = 0; done < limit;) {
		uint8_t bytes[STEP];
		const size_t len = STEP - (offset + done) % STEP;
		if (!reader_read(r, offset + done, bytes, len, ERR_IGNORED))
			return false;
		const struct span text = span_string(SPAN(bytes, len));
		buf_add(out, text);
		if (text.len < len)
			return !out->failed;
		done += len;
	}
	return false;
}

static bool read_window(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	const struct window *w = context;
	return reader_read(w->whole, add_capped(w->start, offset), into, len, e);
}

struct reader reader_of_window(struct window *w)
{
	return (struct reader){ read_window, w };
}
