#include "analysis/sandboxed/rust/panic.h"

#include "analysis/sandboxed/runtime/memory.h"

/* A hook may go on to a logger and a signal handler, but not much deeper. */
enum { FRAMES_SEARCHED = 128 };
enum { HOOK_FRAME_MAX = 2048, CLOSURE_FRAME_MAX = 256, SMALL_FRAME_MAX = 96 };
enum { WORD = sizeof(uint64_t) };

struct extent {
	uint64_t start, size;
};

/* The stack that frame `n` has for itself. The caller checks that there is a next frame. */
static struct extent extent_of(const struct walk *w, size_t n)
{
	const struct walked_frame *frames = w->frames.items;

	return (struct extent){ frames[n].sp, frames[n + 1].sp - frames[n].sp };
}

static uint64_t stack_word(const struct walk *w, uint64_t address)
{
	uint64_t word = 0;

	return reader_le(w->step.stack, address, WORD, &word) ? word : 0;
}

static bool frame_has_word(const struct walk *w, size_t n, uint64_t word)
{
	const struct extent frame = extent_of(w, n);

	for (uint64_t at = 0; at < MIN(frame.size, HOOK_FRAME_MAX); at += WORD)
		if (stack_word(w, frame.start + at) == word)
			return true;
	return false;
}

/* Whether a trap, or the end of its function, follows the call that would return to `pc`. */
static bool call_cannot_return(struct subject *s, uint64_t pc)
{
	enum { FUNCTION_ALIGNMENT = 16 };
	struct subject_module *module = subject_module_at(s, pc - 1);
	SCOPED_FREE Dwarf_Frame *rules = module ? module_unwind_rules(module, pc - 1) : NULL;
	Dwarf_Addr end = 0;
	struct instruction next;

	if (!instruction_decode(subject_code_at(s, pc), &next))
		return false;
	/* Without its unwind table, a function's end shows only by the padding up to the next. */
	return next.flow == FLOW_TRAP ||
	       (rules ? dwarf_frame_info(rules, NULL, &end, NULL) >= 0 &&
				end + module_bias(module) == pc
		      : next.operation == 0 || pc % FUNCTION_ALIGNMENT == 0);
}

static bool read_location(struct subject *s, uint64_t address, struct rust_location *out)
{
	enum { FILE_TEXT = 0, FILE_LEN = 8, LINE = 16, COLUMN = 20 };
	struct memory m = { s };

	if (!subject_module_at(s, address))
		return false;
	const struct span text = subject_constants_at(s, memory_u64(&m, address + FILE_TEXT));
	/* Some versions count a final NUL. */
	const struct rust_location location = {
		address,
		span_string(span_slice(text, 0, memory_u64(&m, address + FILE_LEN))),
		memory_u32(&m, address + LINE),
		memory_u32(&m, address + COLUMN),
	};
	if (m.failed || !span_ends(location.file, ".rs") || location.line == 0)
		return false;
	*out = location;
	return true;
}

/* A vtable has the type's destructor, size and alignment, and then its methods. */
static bool read_any(struct subject *s, uint64_t data, uint64_t vtable, struct rust_any *out)
{
	enum { SIZE = 8, FIRST_METHOD = 24 };
	struct memory m = { s };

	if (!subject_module_at(s, vtable) ||
	    !subject_has_code_at(s, memory_u64(&m, vtable + FIRST_METHOD)))
		return false;
	*out = (struct rust_any){ data, memory_u64(&m, vtable + SIZE) };
	return true;
}

/* Whether the words at `at`, in frame `hook`, are what a hook is given. */
static bool read_hook_info(const struct walk *w, size_t hook, uint64_t at, struct rust_panic *out)
{
	/* Before Rust 1.81, a pointer to the message's parts comes between. */
	static const uint64_t location_offsets[] = { 16, 24 };
	struct subject *s = w->step.subject;
	const struct extent closure = extent_of(w, hook + 1);
	const uint64_t data = stack_word(w, at);

	out->entry_frame = hook + 3;
	if (data - closure.start >= closure.size ||
	    !read_any(s, data, stack_word(w, at + WORD), &out->payload))
		return false;
	ARRAY_EACH(offset, location_offsets) {
		const uint64_t location = stack_word(w, at + *offset);
		if (frame_has_word(w, out->entry_frame, location) &&
		    read_location(s, location, &out->location))
			return true;
	}
	return false;
}

static bool has_frames_of_panic(const struct walk *w, size_t hook)
{
	return extent_of(w, hook).size <= HOOK_FRAME_MAX &&
	       extent_of(w, hook + 1).size <= CLOSURE_FRAME_MAX &&
	       extent_of(w, hook + 2).size <= SMALL_FRAME_MAX &&
	       call_cannot_return(w->step.subject, w->frames.items[hook + 2].pc);
}

/* The frame may also point to a wrapper of the payload, which is never the smaller of the two. */
static bool search_hook_frame(const struct walk *w, size_t hook, struct rust_panic *out)
{
	const struct extent frame = extent_of(w, hook);
	struct rust_panic found;
	bool has_found = false;

	for (uint64_t at = 0; at < frame.size; at += WORD)
		if (read_hook_info(w, hook, frame.start + at, &found) &&
		    (!has_found || found.payload.size < out->payload.size)) {
			*out = found;
			has_found = true;
		}
	return has_found;
}

/* The closure's frame is small, and has either a String or a literal's &str. */
static struct rust_any find_bare_payload(const struct walk *w, struct extent closure)
{
	struct subject *s = w->step.subject;

	for (uint64_t at = closure.start; at + RUST_STR_SIZE <= closure.start + closure.size;
	     at += WORD) {
		const uint64_t first = stack_word(w, at), second = stack_word(w, at + WORD);
		const struct rust_string string = rust_string_at(s, at);
		if (second > 0 && second <= subject_constants_at(s, first).len &&
		    !subject_has_code_at(s, first))
			return (struct rust_any){ at, RUST_STR_SIZE };
		if (string.len > 0 && string.capacity < MIN(string.text, 4 * string.len + 8) &&
		    !subject_module_at(s, string.text) && string.text - closure.start > MIB)
			return (struct rust_any){ at, RUST_STRING_SIZE };
	}
	return (struct rust_any){ 0 };
}

/* If a program sets no hook, link-time optimisation leaves out what a hook would be given. */
static bool search_without_hook(const struct walk *w, size_t hook, struct rust_panic *out)
{
	const struct extent entry = extent_of(w, hook + 3);

	for (uint64_t at = 0; at < MIN(entry.size, SMALL_FRAME_MAX); at += WORD) {
		const uint64_t word = stack_word(w, entry.start + at);
		if (read_location(w->step.subject, word, &out->location) &&
		    frame_has_word(w, hook, word)) {
			out->entry_frame = hook + 3;
			out->payload = find_bare_payload(w, extent_of(w, hook + 1));
			return true;
		}
	}
	return false;
}

struct rust_string rust_string_at(struct subject *s, uint64_t address)
{
	struct memory m = { s };
	const uint64_t a = memory_u64(&m, address), b = memory_u64(&m, address + WORD),
		       c = memory_u64(&m, address + WORD + WORD);
	const uint64_t text = MAX(a, MAX(b, c)), len = MIN(a, MIN(b, c));

	return (struct rust_string){ text, len, a + b + c - text - len };
}

bool rust_find_panic(const struct walk *w, struct rust_panic *out)
{
	if (w->step.subject->arch->machine != EM_X86_64)
		return false;
	for (size_t hook = 0; hook < FRAMES_SEARCHED && hook + 4 < w->frames.len; hook++)
		if (has_frames_of_panic(w, hook) && search_hook_frame(w, hook, out))
			return true;
	for (size_t hook = 0; hook < FRAMES_SEARCHED && hook + 4 < w->frames.len; hook++)
		if (has_frames_of_panic(w, hook) &&
		    call_cannot_return(w->step.subject, w->frames.items[hook + 3].pc) &&
		    search_without_hook(w, hook, out))
			return true;
	return false;
}

/* The unwinder notes in an exception the stack pointer of the frame at which it is to stop. */
static bool read_stopped_exception(const struct walk *w, size_t first_frame, uint64_t exception,
				   struct rust_any *out)
{
	/* Between the panic's entry and that frame are only core's functions for this case. */
	enum { FRAMES_BETWEEN_MAX = 4 };
	enum { HANDLER_FRAME = 24, HEADER_SIZE = 32, HEADER_SIZE_MAX = 80 };
	struct subject *s = w->step.subject;
	struct memory m = { s };
	uint8_t class[WORD];
	bool stopped_here = false;

	/* Old versions have the bytes in the other order. */
	if (!memory_read(&m, exception, class, sizeof class) ||
	    (memcmp(class, "MOZ\0RUST", WORD) != 0 && memcmp(class, "TSUR\0ZOM", WORD) != 0))
		return false;
	for (size_t n = first_frame; n <= first_frame + FRAMES_BETWEEN_MAX && n < w->frames.len;
	     n++)
		stopped_here |= w->frames.items[n].sp == memory_u64(&m, exception + HANDLER_FRAME);
	/* The header's size differs between versions. A Box<dyn Any> ends the exception. */
	for (uint64_t at = HEADER_SIZE; stopped_here && at <= HEADER_SIZE_MAX; at += WORD) {
		const uint64_t data = memory_u64(&m, exception + at);
		if (data != 0 && read_any(s, data, memory_u64(&m, exception + at + WORD), out))
			return true;
	}
	return false;
}

bool rust_find_stopped_payload(const struct walk *w, const struct rust_panic *last,
			       struct rust_any *out)
{
	enum { SEARCHED = 32 * KIB, HEAP_ALIGNMENT = 16 };
	const uint64_t top = w->frames.items[last->entry_frame + 1].sp;

	for (uint64_t depth = WORD; depth <= SEARCHED; depth += WORD) {
		const uint64_t word = stack_word(w, top - depth);
		if (word != 0 && word % HEAP_ALIGNMENT == 0 &&
		    !subject_module_at(w->step.subject, word) &&
		    read_stopped_exception(w, last->entry_frame + 1, word, out))
			return true;
	}
	return false;
}
