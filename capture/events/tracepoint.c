#include "capture/events/tracepoint.h"

#include <fcntl.h>

#include "base/sys/io.h"

void tracepoint_release(struct tracepoint *t)
{
	buf_release(&t->format);
}

bool tracepoint_read(struct tracepoint *t, const char *name, struct err *e)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	ARRAY_EACH(mount, mounts) {
		if (io_read_file(AT_FDCWD, path_format("%s/events/%s/format", *mount, name).text,
				 64 * KIB, &t->format, e))
			return span_to_u64(span_field(buf_span(&t->format), "ID:"), 10, &t->id) ||
			       err_set(e, EBADMSG, "the format of %s has no ID", name);
		if (e->code == EACCES && mount == mounts)
			return err_set(e, EACCES,
				       "only root may read tracefs; run inquest as root");
	}
	return err_set(e, ENOENT,
		       "tracefs is not mounted, or lacks %s; run 'mount -t tracefs tracefs "
		       "/sys/kernel/tracing'",
		       name);
}

static bool read_number(struct span *line, const char *key, uint64_t *out)
{
	struct span text = span_trim(span_cut(line, ';'));

	return span_skip(&text, key) && span_to_u64(text, 10, out);
}

/* A line is "field:unsigned long args[6]; offset:16; size:48; signed:0;". */
bool tracepoint_field(const struct tracepoint *t, const char *name, struct trace_field *out,
		      struct err *e)
{
	for (struct span rest = buf_span(&t->format); rest.len > 0;) {
		struct span line = span_trim(span_cut(&rest, '\n'));
		struct span declaration = span_cut(&line, ';');
		declaration = span_cut(&declaration, '[');
		if (span_skip(&declaration, "field:") &&
		    span_is(span_cut_last(&declaration, ' '), name) &&
		    read_number(&line, "offset:", &out->offset) &&
		    read_number(&line, "size:", &out->size))
			return true;
	}
	return err_set(e, EBADMSG, "this kernel's tracepoint lacks the field %s", name);
}
