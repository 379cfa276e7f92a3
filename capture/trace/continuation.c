#include "capture/trace/continuation.h"

#include "capture/trace/peek.h"
#include "capture/trace/remainder.h"
#include "capture/trace/thread.h"

#define MAPS_MAX (64 * MIB)
/* A continuation has one of its own only while it finishes one message of sendmmsg. */
enum { NESTING_MAX = 2 };

static bool has_code(struct reader memory, uint64_t address)
{
	const struct span code = remainder_code().bytes;
	SCOPED(buf) found = { 0 };

	return code.len > 0 && (address + code.len) % PAGE_BYTES == 0 &&
	       reader_add(memory, address, code.len, &found, ERR_IGNORED) &&
	       span_equal(buf_span(&found), code);
}

/* Reads the step that `c` is, but for its call, which has left the stack, and the original call. */
static bool read_step(struct reader memory, const struct returning_call *c, struct step *step,
		      struct returning_call *original)
{
	return has_code(memory, c->pc - remainder_code().call_end) &&
	       reader_read(memory, c->sp - sizeof step->call, step, sizeof *step, ERR_IGNORED) &&
	       reader_read(memory, step->original, original, sizeof *original, ERR_IGNORED);
}

bool continuation_find_original(struct reader memory, struct returning_call *c)
{
	struct step step;
	struct returning_call original;
	size_t depth = 0;

	for (; depth < NESTING_MAX && read_step(memory, c, &step, &original); depth++)
		*c = original;
	return depth > 0;
}

/* Ends a continuation that is cut short in turn, so that a new one can take its place. */
static bool fold_into_original(pid_t tid, struct returning_call *c)
{
	struct step step;
	struct returning_call original;

	if (!read_step(peek_reader(&tid), c, &step, &original) ||
	    step.tally != step.original + offsetof(struct returning_call, result))
		return true;
	original.result += c->result;
	*c = original;
	return call_write(tid, c);
}

static bool read_map(pid_t tid, struct mappings *map)
{
	SCOPED(buf) text = { 0 };

	/* smaps would walk all the page tables. */
	return map->len > 0 || (io_read_file(AT_FDCWD, path_format("/proc/%d/maps", tid).text,
					     MAPS_MAX, &text, ERR_IGNORED) &&
				mappings_parse(map, buf_span(&text), ERR_IGNORED));
}

/* The section headers are the last part of the vdso's image. */
static bool install_code(pid_t tid, const struct mapping *vdso, uint64_t address)
{
	const struct reader memory = peek_reader(&tid);
	const struct span code = remainder_code().bytes;
	SCOPED(buf) padding = { 0 };
	Elf64_Ehdr header;

	if (has_code(memory, address))
		return true;
	return reader_read(memory, vdso->start, &header, sizeof header, ERR_IGNORED) &&
	       header.e_shnum > 0 &&
	       add_capped(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)) <=
		       address - vdso->start &&
	       reader_add(memory, address, code.len, &padding, ERR_IGNORED) &&
	       span_is_zero(buf_span(&padding)) && poke_words(tid, address, code);
}

/* A coroutine's stack may end anywhere, with other data right beneath it. */
static bool is_free_stack(pid_t tid, const struct mappings *map, uint64_t low, uint64_t sp)
{
	const struct mapping *m = mappings_find(map, sp);

	if (!m || strcmp(m->path, "[stack]") == 0)
		return m;
	/* The C library puts a control block on top of each stack, except the main thread's. */
	const uint64_t block = thread_control_block(tid);
	const bool is_guarded = m > map->items && m[-1].end == m->start && m[-1].access == 0;
	return low >= m->start && block > sp && block < m->end &&
	       (is_guarded || !thread_is_of(tid, tid));
}

void continuation_begin(pid_t tid, struct returning_call c, struct mappings *map)
{
	const struct remainder_code code = remainder_code();
	const struct mapping *vdso = read_map(tid, map) ? mappings_find_vdso(map) : NULL;
	struct remainder rest;

	if (!vdso || !fold_into_original(tid, &c))
		return;
	const uint64_t code_at = vdso->end - code.bytes.len;
	const struct remainder_place place = { round_down(c.sp - RED_ZONE - sizeof rest, 16),
					       code_at + code.call_end };
	if (!remainder_plan(&rest, tid, &c, place) ||
	    !is_free_stack(tid, map, place.address, c.sp) || !install_code(tid, vdso, code_at) ||
	    !poke_words(tid, place.address, SPAN(&rest, sizeof rest)))
		return;
	/* A signal that is handled before the thread runs ends the call, as it would have. */
	const struct returning_call first = { rest.steps[0].call, RESTART_UNLESS_HANDLED,
					      place.call_end, c.flags,
					      place.address + sizeof(struct system_call) };
	ignore_result(call_write(tid, &first));
}
