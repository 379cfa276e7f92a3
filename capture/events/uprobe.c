#include "capture/events/uprobe.h"

#include <fcntl.h>
#include <sys/utsname.h>

#define PMU "/sys/bus/event_source/devices/uprobe"
#define ALL_RINGS (16 * MIB)

void uprobe_release(struct uprobe *u)
{
	perf_group_release(&u->returns);
	perf_group_release(&u->entries);
}

/* The executable comes first, as it does for the loader. */
static struct module *find_module(struct uprobe_place place, const char *library,
				  const char *symbol, uint64_t *offset)
{
	for (int is_exe = 1; is_exe >= 0; is_exe--)
		VEC_EACH(m, place.modules)
			if ((m == place.modules->exe) == is_exe &&
			    (span_starts(span_of(path_name(m->path)), library) ||
			     strcmp(m->path, library) == 0) &&
			    place.find_symbol(place.context, m, symbol, offset))
				return m;
	return NULL;
}

/*
 * Why a return probe is not safe, or NULL. Such a probe replaces the return address on the stack,
 * which kills a program that unwinds its own stack.
 */
static const char *find_hazard(struct uprobe_place place)
{
	static const char *const unwinders[] = { "runtime.main", "__cxa_throw",
						 "rust_eh_personality", "rust_panic" };
	struct utsname host = { 0 };
	uint64_t offset = 0;

	ARRAY_EACH(symbol, unwinders)
		if (find_module(place, "", *symbol, &offset))
			return "the process can unwind its own stack (C++, Rust or Go), which a "
			       "return probe would break";
	uname(&host);
	const struct span release = span_of(host.release);
	if (process_status(place.process, "Seccomp:") != 0 &&
	    (span_starts(release, "6.11.") || span_starts(release, "6.12.") ||
	     span_starts(release, "6.13.")))
		return "on this kernel a return probe may make a system call, which the process's "
		       "seccomp filter could kill it for";
	return NULL;
}

/*
 * New threads never inherit these events: the kernel would look for our path in the target's
 * memory, and fail the target's clone.
 */
static bool open_for_threads(struct perf_group *g, struct perf_event_attr attr,
			     const struct ids *tids, struct err *e)
{
	size_t bytes = 2 * MIB;

	while (bytes > 64 * KIB && bytes * tids->len > ALL_RINGS)
		bytes /= 2;
	for (size_t i = 0; i < MIN(tids->len, UPROBE_THREADS_MAX); i++)
		if (perf_open(g, attr, tids->items[i], -1, e) ? !perf_add_ring(g, bytes, e)
							      : e->code != ESRCH)
			return false;
	return true;
}

bool uprobe_open(struct uprobe *u, const char *name, struct uprobe_place place,
		 const struct ids *tids, struct err *e)
{
	struct span library = span_of(name);
	const char *symbol = (const char *)span_cut_last(&library, ':').data;
	uint64_t offset = 0, type = 0, return_bit = 0;
	SCOPED(buf) format = { 0 };

	const struct module *m =
		symbol ? find_module(place, path_format("%.*s", SPAN_ARG(library)).text, symbol,
				     &offset)
		       : NULL;
	const struct mapping *code = m ? mappings_find(place.mappings, m->start + offset) : NULL;
	if (!m)
		return err_set(e, ENOENT,
			       "no mapped file has that symbol; it may be inlined or stripped, and "
			       "a C++ name must be mangled");
	if (!code || !(code->access & PF_X) || code->inode != m->inode)
		return err_set(e, EINVAL, "it is not a function");
	if (!io_read_number(AT_FDCWD, PMU "/type", &type) ||
	    !io_read_file(AT_FDCWD, PMU "/format/retprobe", KIB, &format, e) ||
	    !span_to_u64(span_field(buf_span(&format), "config:"), 10, &return_bit) ||
	    return_bit > 63)
		return err_set(e, ENOTSUP, "this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");

	const struct path path = path_format("/proc/self/fd/%d", m->file.fd);
	struct perf_event_attr attr = { .type = (uint32_t)type,
					.uprobe_path = (uintptr_t)path.text,
					.probe_offset =
						code->offset + (m->start + offset - code->start),
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME };
	u->returns_left_out = find_hazard(place);
	if (!open_for_threads(&u->entries, attr, tids, e))
		return false;
	attr.config = UINT64_C(1) << return_bit;
	return (u->returns_left_out || open_for_threads(&u->returns, attr, tids, e)) &&
	       (tids->len <= UPROBE_THREADS_MAX ||
		err_set(e, E2BIG, "only its first %d threads are probed", UPROBE_THREADS_MAX));
}

static void add(const struct uprobe *u, struct perf_record r, enum event_kind kind)
{
	if (r.type == PERF_RECORD_SAMPLE)
		events_add(u->events, (struct event){ span_le(r.body, 8, 8), u->number,
						      (uint32_t)span_le(r.body, 4, 4), kind });
}

static void add_entry(void *u, struct perf_record r)
{
	add(u, r, EVENT_ENTRY);
}

static void add_return(void *u, struct perf_record r)
{
	add(u, r, EVENT_RETURN);
}

void uprobe_drain(struct uprobe *u)
{
	perf_drain(&u->entries, add_entry, u);
	perf_drain(&u->returns, add_return, u);
}

void uprobe_finish(struct uprobe *u)
{
	u->threads += u->entries.fds.len;
	u->calls +=
		perf_count(&u->entries); /* the kernel counts one even if its record does not fit */
	u->lost += perf_lost(&u->entries) + perf_lost(&u->returns);
	uprobe_release(u);
}
