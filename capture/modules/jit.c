#include "capture/modules/jit.h"

/* Of a longer map we read the end, which has the newest code. */
#define MAP_MAX (256 * MIB)
#define CODE_MAX (64 * MIB)
enum { NAME_LEN_MAX = 256 };

static void jit_frames_release(struct jit_frames *frames)
{
	VEC_RELEASE(frames);
}

static bool parse_hex(struct span word, uint64_t *out)
{
	span_skip(&word, "0x");
	return span_to_u64(word, 16, out);
}

void jit_apply_map(const struct jit_frames *frames, struct span lines, struct arena *arena)
{
	while (lines.len > 0) {
		struct span line = span_cut(&lines, '\n');
		uint64_t start = 0, size = 0;
		if (!parse_hex(span_word(&line), &start) || !parse_hex(span_word(&line), &size) ||
		    size == 0 || size > CODE_MAX)
			continue;
		const struct jit_frame *last = VEC_FLOOR(frames, pc, add_capped(start, size - 1));
		const char *name =
			last && last->pc >= start
				? arena_text(arena, span_slice(span_trim(line), 0, NAME_LEN_MAX))
				: NULL;
		for (size_t n = last ? (size_t)(last - frames->items) + 1 : 0;
		     n > 0 && frames->items[n - 1].pc >= start; n--) {
			struct frame *frame = frames->items[n - 1].frame;
			frame->function =
				frame->language == LANGUAGE_NATIVE ? name : frame->function;
			frame->jit = true;
		}
	}
}

static int by_pc(const void *a, const void *b)
{
	return compare_u64(((const struct jit_frame *)a)->pc, ((const struct jit_frame *)b)->pc);
}

static bool gather(const struct evidence *ev, struct jit_frames *frames, struct err *e)
{
	const struct frames *stack = NULL;

	for (size_t n = 0; (stack = evidence_stack(ev, n)); n++)
		VEC_EACH(frame, stack)
			if (!frame->module && frame->pc.value > 0 &&
			    !VEC_PUSH(frames, e,
				      (struct jit_frame){ frame->pc.value - !frame->exact, frame }))
				return false;
	VEC_SORT(frames, by_pc);
	return true;
}

static bool read_map(struct helper_file *f, const struct jit_frames *frames, struct arena *arena,
		     struct err *e)
{
	SCOPED(buf) text = { 0 };

	for (uint64_t at = subtract_capped(f->id.size, MAP_MAX); frames->len > 0 && at < f->id.size;
	     at += MIB) {
		if (!reader_add(helper_file_reader(f), at, MIN(MIB, f->id.size - at), &text, e))
			return false;
		struct span lines = buf_span(&text);
		const size_t partial = span_cut_last(&lines, '\n').len;
		jit_apply_map(frames, lines, arena);
		buf_drop_front(&text, text.len - (partial < MIB ? partial : 0));
	}
	jit_apply_map(frames, buf_span(&text), arena);
	return true;
}

void jit_name_frames(struct modules *all, struct evidence *ev)
{
	const struct path path = path_format("/tmp/perf-%lu.map", process_inner_pid(&ev->process));
	SCOPED(jit_frames) frames = { 0 };
	SCOPED(helper_file) f = { 0 };
	struct err e;

	/* For a core, the map that is here now may be another process's. */
	if (!all->is_live || all->root <= 0)
		return;
	if (file_helper_open(&all->helper, all->root, path.text, LINK_REFUSE, &f, &e)
		    ? !gather(ev, &frames, &e) || !read_map(&f, &frames, &ev->arena, &e)
		    : e.code != ENOENT)
		evidence_gap(ev, GAP_PERF_MAP, "%s: %s", path.text, e.text);
}
