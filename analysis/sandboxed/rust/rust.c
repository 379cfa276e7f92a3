#include "analysis/sandboxed/rust/rust.h"

#include "analysis/sandboxed/runtime/memory.h"
#include "analysis/sandboxed/rust/panic.h"
#include "base/data/text.h"

/* Rust has no types of panic, so the standard library's are told apart by how their texts begin. */
static const struct kind {
	const char *prefix, *name;
	bool follows_another; /* Rust raises it where an earlier panic may unwind no further */
} kinds[] = {
	{ "index out of bounds: ", "an index out of bounds" },
	{ "range start index ", "a range out of bounds" },
	{ "range end index ", "a range out of bounds" },
	{ "called `Option::unwrap()` ", "an unwrap of None" },
	{ "called `Result::unwrap()` ", "an unwrap of an Err" },
	{ "assertion failed: ", "a failed assertion" },
	{ "assertion `left ", "a failed assertion" },
	{ "attempt to divide by zero", "a division by zero" },
	{ "attempt to add with overflow", "an integer overflow" },
	{ "attempt to subtract with overflow", "an integer overflow" },
	{ "attempt to multiply with overflow", "an integer overflow" },
	{ "panic in a function that cannot unwind", "a panic where it may not unwind", true },
	{ "panic in a destructor during cleanup", "a second panic in a destructor", true },
};

static struct kind kind_of(struct span message)
{
	ARRAY_EACH(kind, kinds)
		if (span_starts(message, kind->prefix))
			return *kind;
	return (struct kind){ 0 };
}

/* A text that was cut may end within a character. */
static bool is_text(struct span bytes)
{
	enum { CHARACTER_LEN_MAX = 4 };
	const size_t checked =
		bytes.len < MESSAGE_LEN_MAX ? bytes.len : bytes.len - CHARACTER_LEN_MAX;
	SCOPED(buf) encoded = { 0 };

	text_encode(&encoded, bytes);
	return span_equal(span_slice(buf_span(&encoded), 0, checked),
			  span_slice(bytes, 0, checked));
}

/* A payload of any other type than a literal's &str or a String has no text. */
static void add_payload(struct subject *s, struct rust_any payload, struct buf *out)
{
	struct memory m = { s };
	SCOPED(buf) text = { 0 };

	/* If only the wrapper of a formatted message is left, that begins with the String. */
	if (payload.size == RUST_STRING_SIZE ||
	    payload.size == RUST_STRING_SIZE + sizeof(uint64_t)) {
		const struct rust_string string = rust_string_at(s, payload.address);
		memory_add(&m, string.text, MIN(string.len, MESSAGE_LEN_MAX), &text);
	}
	if (payload.size == RUST_STR_SIZE) {
		const struct span rest = subject_constants_at(s, memory_u64(&m, payload.address));
		const uint64_t len = memory_u64(&m, payload.address + 8);
		buf_add(&text,
			span_slice(rest, 0, len <= rest.len ? MIN(len, MESSAGE_LEN_MAX) : 0));
	}
	if (!m.failed && is_text(buf_span(&text)))
		buf_add(out, buf_span(&text));
}

/* The messages come in the order in which the program has printed them. */
static void prepend_stopped_message(const struct walk *w, const struct rust_panic *last,
				    struct buf *message)
{
	SCOPED(buf) both = { 0 };
	struct rust_any payload;

	if (rust_find_stopped_payload(w, last, &payload))
		add_payload(w->step.subject, payload, &both);
	if (both.len == 0)
		return;
	buf_printf(&both, "\n%s", buf_text(message));
	buf_release(message);
	*message = TAKE(both);
}

static bool find_exception(void *state, const struct walk *w, struct thrown *out)
{
	struct subject *s = w->step.subject;
	struct rust_panic panic;

	(void)state;
	if (!rust_find_panic(w, &panic))
		return false;
	add_payload(s, panic.payload, &out->message);
	const struct kind kind = kind_of(buf_span(&out->message));
	buf_add(&out->type, span_of(kind.name));
	out->message_is_heuristic = true;
	/* Such a panic is always on the same line of core, and the earlier one's place is lost. */
	if (kind.follows_another) {
		prepend_stopped_message(w, &panic, &out->message);
		return true;
	}
	out->place =
		places_add(&s->places, (struct place){ LANGUAGE_RUST, .file = panic.location.file,
						       .line = panic.location.line });
	out->column = panic.location.column;
	out->place_is_heuristic = true;
	return true;
}

/* Whether an instruction shortly before `pc` takes that address, relative to its own end. */
static bool code_refers_to(struct subject *s, uint64_t pc, uint64_t address)
{
	enum { SEARCHED = 96, DISTANCE_LEN = 4 };
	const struct span code = span_slice(subject_code_at(s, pc - SEARCHED).bytes, 0, SEARCHED);

	for (size_t end = DISTANCE_LEN; end <= code.len; end++)
		if ((int32_t)span_le(code, end - DISTANCE_LEN, DISTANCE_LEN) ==
		    (int64_t)(address - (pc - SEARCHED + end)))
			return true;
	return false;
}

/* The index of the frame whose code names the panic's place; or else of the first that might. */
static size_t find_raising_frame(const struct walk *w, const struct rust_panic *panic)
{
	enum { HELPERS_MAX = 8 };
	const size_t first = panic->entry_frame + 1;

	for (size_t n = first; n < MIN(first + HELPERS_MAX, w->frames.len); n++)
		if (code_refers_to(w->step.subject, w->frames.items[n].pc, panic->location.address))
			return n;
	return first;
}

/* A stripped program has no names by which to tell the frames of a panic from its own. */
static void mark_runtime_frames(void *state, struct walk *w)
{
	struct rust_panic panic;

	(void)state;
	if (w->source != STACK_OF_FIRST_THREAD || !rust_find_panic(w, &panic))
		return;
	const uint64_t entry = w->frames.items[panic.entry_frame].pc - 1;
	if (subject_function_at(w->step.subject, entry)->name.len > 0)
		return;
	for (size_t n = 0, end = find_raising_frame(w, &panic); n < end; n++)
		w->frames.items[n].flags |= FRAME_STANDARD;
}

const struct runtime_reader rust_reader = {
	.language = LANGUAGE_RUST,
	.name = "Rust",
	.finish = mark_runtime_frames,
	.find_exception = find_exception,
};
