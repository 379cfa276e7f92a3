#include "capture/events/breakpoint.h"

#include "capture/events/sampled_registers.h"

#define ALL_RINGS (16 * MIB)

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
	VEC_EACH(tid, tids)
		if (perf_open(g, attr, *tid, -1, e) ? !perf_use_ring(g, *tid, bytes, e)
						    : e->code != ESRCH)
			return false;
	return true;
}

bool breakpoint_set(struct perf_group *g, struct breakpoint b, const struct mappings *mappings,
		    const struct ids *tids, struct err *e)
{
	const struct mapping *code = mappings_find(mappings, b.address);
	const struct path path = path_format("/proc/self/fd/%d", b.module->file.fd);
	uint64_t type = 0;

	if (!code || !(code->access & PF_X) || code->inode != b.module->inode)
		return err_set(e, EINVAL, "it is not in the code of %s", b.module->path);
	if (!io_read_number(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", &type))
		return err_set(e, ENOTSUP, "this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");
	struct perf_event_attr attr = { .type = (uint32_t)type,
					.uprobe_path = (uintptr_t)path.text,
					.probe_offset = code->offset + (b.address - code->start),
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_REGS_USER,
					.sample_regs_user = sampled_sp_and_pc_mask() };
	if (b.reads_return_address) {
		attr.sample_type |= PERF_SAMPLE_STACK_USER;
		attr.sample_stack_user = sizeof(uint64_t);
	}
	return open_for_threads(g, attr, tids, e);
}

bool breakpoint_hit_parse(struct perf_record r, size_t word, struct breakpoint_hit *out)
{
	struct cursor c = cursor_at(r.body, 4);
	struct breakpoint_hit hit = { .tid = cursor_le32(&c) };

	hit.ns = cursor_le(&c, 8);
	if (r.type != PERF_RECORD_SAMPLE || cursor_le(&c, 8) == PERF_SAMPLE_REGS_ABI_NONE)
		return false;
	hit.sp = cursor_le(&c, 8);
	hit.pc = cursor_le(&c, 8);
	const struct span stack = cursor_take(&c, cursor_le(&c, 8));
	hit.return_address = span_le(span_slice(stack, 0, cursor_le(&c, 8)), 0, word);
	*out = hit;
	return true;
}
