#include "analysis/stack/own_frames.h"

#include "base/sys/io.h"

static const char *const runtime_modules[] = { "libc",	    "libpthread", "libstdc++", "libc++",
					       "libc++abi", "libgcc_s",	  "[vdso]" };

/* A static program has its runtime in its own module, so these go by the function's name. */
static const char *const runtime_prefixes[] = {
	"__pthread_kill",
	"pthread_kill",
	"__libc_message",
	"malloc_printerr",
	"__assert_fail",
	"__fortify_fail",
	"__restore_sigs",
	"__kernel_",
	"std::terminate",
	"std::__terminate",
	"__cxxabiv1::",
	"__gnu_cxx::__verbose",
	"std::panicking::",
	"core::panicking::",
	"rust_panic",
	"__rust_start_panic",
	"rust_begin_unwind",
	"__rustc::",
	"panic_abort::",
	"std::sys::",
	"std::sys_common::backtrace::",
	"std::process::abort",
	"core::result::unwrap_failed",
	"core::option::expect_failed",
	"core::option::unwrap_failed",
	"runtime.",
};

struct span frame_module_stem(const struct frame *frame)
{
	struct span name = span_of(path_name(text_or(frame->module, "?")));

	if (!span_has(name, ".so"))
		return name;
	const struct span stem = span_cut(&name, '.');
	struct span unversioned = stem;
	return span_only(span_cut_last(&unversioned, '-'), "0123456789") ? unversioned : stem;
}

/* What such a function calls is not the crash's place, though it be a handler of the program's. */
static bool is_abort(const struct frame *frame)
{
	static const char *const names[] = { "abort",
					     "raise",
					     "gsignal",
					     "__assert_fail",
					     "__cxa_throw",
					     "__stack_chk_fail",
					     "std::terminate",
					     "std::panicking::rust_panic_with_hook",
					     "std::panicking::panic_with_hook" };

	ARRAY_EACH(name, names)
		if (text_equal(frame->function, *name))
			return frame->language == LANGUAGE_NATIVE;
	return false;
}

bool frame_is_runtime(const struct frame *frame)
{
	const struct span stem = frame_module_stem(frame);

	if (frame->standard || frame->language != LANGUAGE_NATIVE)
		return frame->standard;
	ARRAY_EACH(module, runtime_modules)
		if (span_is(stem, *module))
			return true;
	ARRAY_EACH(prefix, runtime_prefixes)
		if (span_starts(span_of(frame->function), *prefix))
			return true;
	return is_abort(frame) || span_starts(stem, "ld-musl");
}

static bool is_in_library_namespace(struct span name)
{
	return span_starts(name, "std::") || span_starts(name, "core::") ||
	       span_starts(name, "alloc::");
}

/* Rust names a trait's method "<Type as Trait>::method". A built-in type has no namespace. */
static bool is_library_method(struct span name)
{
	if (!span_skip(&name, "<"))
		return false;
	const struct span type = span_cut_at(&name, " as ");
	const bool has_library_trait = name.len == 0 || is_in_library_namespace(name);

	return has_library_trait &&
	       (is_in_library_namespace(type) || !span_has(type, "::") ||
		span_starts(type, "&dyn core::") || span_starts(type, "dyn core::"));
}

bool frame_is_of_cxx_or_rust_library(const struct frame *frame)
{
	static const char *const folders[] = { "/include/c++/", "/library/std/src/",
					       "/library/core/src/", "/library/alloc/src/" };
	const struct span function = span_of(frame->function), file = span_of(frame->file);

	ARRAY_EACH(folder, folders)
		if (span_has(file, *folder))
			return true;
	return span_starts(file, "/rustc/") || is_in_library_namespace(function) ||
	       is_library_method(function);
}

/* Names that the standards reserve for the implementation, and the C library's commonest. */
static bool has_library_name(const struct frame *frame)
{
	static const char *const prefixes[] = { "__",
						"_IO_",
						"_int_",
						"_Unwind_",
						"operator new",
						"operator delete",
						"libc_start_main",
						"malloc_",
						"tcache_" };
	static const char *const names[] = {
		"free",	   "cfree",    "malloc",       "calloc",   "realloc",	"get_meta",
		"memcpy",  "memmove",  "memset",       "memcmp",   "memchr",	"strlen",
		"strnlen", "strcmp",   "strcpy",       "stpcpy",   "strchr",	"printf",
		"fprintf", "vfprintf", "printf_core",  "snprintf", "vsnprintf", "puts",
		"fputs",   "fclose",   "start_thread", "clone",	   "clone3"
	};

	ARRAY_EACH(prefix, prefixes)
		if (span_starts(span_of(frame->function), *prefix))
			return true;
	ARRAY_EACH(name, names)
		if (text_equal(frame->function, *name))
			return true;
	return false;
}

static bool is_of_library(const struct frame *frame)
{
	return frame_is_runtime(frame) || has_library_name(frame) ||
	       frame_is_of_cxx_or_rust_library(frame) || span_has(span_of(frame->file), "/bits/");
}

/*
 * A static program that has DWARF for its own code seldom has it for its libraries'. Rust's library
 * has it even where the program has none.
 */
static bool lacks_lines_of_module(const struct frames *frames, const struct frame *frame)
{
	if (frame->file)
		return false;
	VEC_EACH(other, frames)
		if (other->file && other->language == LANGUAGE_NATIVE &&
		    text_equal(other->module, frame->module) && !is_of_library(other))
			return true;
	return false;
}

bool frame_is_own(const struct frames *frames, size_t n)
{
	const struct frame *frame = &frames->items[n];

	if (frame->language != LANGUAGE_NATIVE)
		return !frame->standard;
	return (frame->module || frame->file) && !is_of_library(frame) &&
	       !lacks_lines_of_module(frames, frame);
}

bool frames_have_language(const struct frames *frames)
{
	VEC_EACH(frame, frames)
		if (frame->language != LANGUAGE_NATIVE)
			return true;
	return false;
}

bool frames_have_cxx_or_rust_library(const struct frames *frames)
{
	VEC_EACH(frame, frames)
		if (frame->standard || frame_is_of_cxx_or_rust_library(frame))
			return true;
	return false;
}

bool frames_have_own(const struct frames *frames)
{
	for (size_t i = 0; i < frames->len; i++)
		if (frame_is_own(frames, i))
			return true;
	return false;
}

static size_t first_own(const struct frames *frames, bool skips_handler)
{
	size_t first = 0;

	for (size_t i = 0; i < frames->len; i++)
		if (is_abort(&frames->items[i]) || (skips_handler && frames->items[i].interrupted))
			first = i;
	const bool has_language = frames_have_language(frames);
	const bool is_strict = has_language || frames_have_cxx_or_rust_library(frames);
	for (size_t i = first; is_strict && i < frames->len; i++)
		if (frame_is_own(frames, i))
			return i;
	for (size_t i = first; i < frames->len; i++)
		if (has_language ? frames->items[i].language != LANGUAGE_NATIVE
				 : (frames->items[i].module || frames->items[i].file) &&
					   !frame_is_runtime(&frames->items[i]))
			return i;
	return first;
}

size_t frames_first_own(const struct frames *frames)
{
	return first_own(frames, false);
}

const struct frames *crash_frames(const struct evidence *ev)
{
	static const struct frames none;

	if (ev->exception.from_stderr)
		return &ev->exception.frames;
	return ev->threads.len > 0 ? &ev->threads.items[0].frames : &none;
}

size_t frames_first_of_crash(const struct frames *frames, const struct evidence *ev)
{
	return first_own(frames, ev->signal.original.name != NULL);
}

size_t crash_first_own(const struct evidence *ev)
{
	return frames_first_of_crash(crash_frames(ev), ev);
}
