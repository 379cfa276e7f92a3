#include "capture/events/cpus.h"

/* /proc/stat has a line for each online CPU, and is there even where /sys is not. */
bool cpus_list_online(struct ids *out, struct err *e)
{
	SCOPED(buf) text = { 0 };

	if (!io_read_file(AT_FDCWD, "/proc/stat", 16 * MIB, &text, e))
		return false;
	for (struct span rest = buf_span(&text); span_starts(rest, "cpu");) {
		struct span line = span_cut(&rest, '\n');
		struct span name = span_word(&line);
		uint64_t cpu = 0;
		if (span_skip(&name, "cpu") && span_to_u64(name, 10, &cpu) &&
		    !VEC_PUSH(out, e, (int)cpu))
			return false;
	}
	return out->len > 0 || err_set(e, EBADMSG, "/proc/stat lists no CPU");
}

bool cpus_were_added(const struct ids *before)
{
	SCOPED(ids) now = { 0 };
	size_t known = 0;

	ignore_result(cpus_list_online(&now, ERR_IGNORED));
	VEC_EACH(cpu, &now)
		VEC_EACH(old, before)
			known += *cpu == *old;
	return known < now.len;
}
