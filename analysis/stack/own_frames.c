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

static bool is_abort(const struct frame *frame)
{
	static const char *const names[] = { "abort",	      "raise",	     "gsignal",
					     "__assert_fail", "__cxa_throw", "__stack_chk_fail" };

	ARRAY_EACH(name, names)
		if (text_equal(frame->function, *name))
			return true;
	return false;
}

bool frame_is_runtime(const struct frame *frame)
{
	const struct span stem = frame_module_stem(frame);

	ARRAY_EACH(module, runtime_modules)
		if (span_is(stem, *module))
			return true;
	ARRAY_EACH(prefix, runtime_prefixes)
		if (span_starts(span_of(frame->function), *prefix))
			return true;
	return is_abort(frame) || span_starts(stem, "ld-musl");
}

static size_t first_own(const struct frames *frames, bool skips_handler)
{
	size_t first = 0;

	for (size_t i = 0; i < frames->len; i++)
		if (is_abort(&frames->items[i]) || (skips_handler && frames->items[i].interrupted))
			first = i;
	for (size_t i = first; i < frames->len; i++)
		if (frames->items[i].module && !frame_is_runtime(&frames->items[i]))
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

	return ev->threads.len > 0 ? &ev->threads.items[0].frames : &none;
}

size_t crash_first_own(const struct evidence *ev)
{
	return first_own(crash_frames(ev), ev->signal.original.name != NULL);
}
