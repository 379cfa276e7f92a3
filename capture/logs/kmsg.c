#include "capture/logs/kmsg.h"

#include "base/sys/io.h"

enum { FACILITY_SHIFT = 3 };

void kmsg_release(struct kmsg *k)
{
	fd_release(&k->fd);
}

bool kmsg_open(struct kmsg *k, int whence, struct err *e)
{
	SCOPED_FD int fd = 0;

	if (!io_open(AT_FDCWD, "/dev/kmsg", O_RDONLY | O_NONBLOCK, &fd, e))
		return false;
	if (lseek(fd, 0, whence) < 0)
		return err_errno(e, "cannot seek in /dev/kmsg");
	k->fd = TAKE(fd);
	return true;
}

/* A record begins "PRIORITY,SEQUENCE,TIME,FLAG;TEXT\n". Only the kernel can use facility 0. */
static bool parse_kernels_own(struct span bytes, struct kmsg_record *out)
{
	struct span fields = span_cut(&bytes, ';');
	struct kmsg_record r = { .text = span_cut(&bytes, '\n') };
	uint64_t priority = 0;

	if (!span_to_u64(span_cut(&fields, ','), 10, &priority) ||
	    priority >> FACILITY_SHIFT != 0 ||
	    !span_to_u64(span_cut(&fields, ','), 10, &r.sequence) ||
	    !span_to_u64(span_cut(&fields, ','), 10, &r.time_us))
		return false;
	r.is_continuation = !span_starts(fields, "-");
	*out = r;
	return true;
}

bool kmsg_read(struct kmsg *k, struct kmsg_record *out)
{
	for (size_t n = 0; k->fd > 0 && n < KMSG_RECORDS_MAX; n++) {
		const ssize_t len = read(k->fd, k->last, sizeof k->last);
		if (len <= 0 && (len == 0 || errno != EPIPE)) /* EPIPE: the ring has overtaken us */
			break;
		if (len > 0 && parse_kernels_own(SPAN(k->last, (size_t)len), out))
			return true;
	}
	return false;
}

void kmsg_add_unescaped(struct buf *out, const struct kmsg_record *r)
{
	uint64_t byte = 0;

	for (struct span rest = r->text; rest.len > 0;) {
		buf_add(out, span_cut_at(&rest, "\\x"));
		if (span_to_u64(span_slice(rest, 0, 2), 16, &byte)) {
			buf_add_byte(out, (uint8_t)byte);
			rest = span_from(rest, 2);
		}
	}
}

void kmsg_add_line(struct buf *out, const struct kmsg_record *r)
{
	buf_printf(out, "[%lu.%06lu] %.*s\n", r->time_us / 1000000, r->time_us % 1000000,
		   SPAN_ARG(r->text));
}
