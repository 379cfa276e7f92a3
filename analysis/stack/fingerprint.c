#include "analysis/stack/fingerprint.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/sys/io.h"
#include "bundle/hash.h"

enum { TOP_FRAMES = 5, ENDLESS = 100 };

/* "libc" for /lib/libc.so.6 and /lib/libc-2.28.so alike. */
static struct span module_stem(const json_t *frame)
{
	struct span name = span_of(path_name(json_text_or(frame, "module", "?")));
	if (!span_has(name, ".so"))
		return name;
	struct span stem = span_cut(&name, '.');
	struct span before = stem;
	return span_only(span_cut_last(&before, '-'), "0123456789") ? before : stem;
}

static bool starts_with_any(struct span text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (span_starts(text, prefixes[i]))
			return true;
	return false;
}

static bool is_abort(const json_t *frame)
{
	static const char *const names[] = { "abort",	      "raise",	     "gsignal",
					     "__assert_fail", "__cxa_throw", "__stack_chk_fail" };
	ARRAY_EACH(name, names)
		if (json_text_is(frame, "function", *name))
			return true;
	return false;
}

bool frame_is_runtime(const json_t *frame)
{
	static const char *const modules[] = { "libc",	    "libpthread", "libstdc++", "libc++",
					       "libc++abi", "libgcc_s",	  "[vdso]" };
	static const char *const prefixes[] = {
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
	ARRAY_EACH(module, modules)
		if (span_is(module_stem(frame), *module))
			return true;
	return is_abort(frame) || span_starts(module_stem(frame), "ld-musl") ||
	       starts_with_any(span_of(json_text(frame, "function")), prefixes,
			       ARRAY_LEN(prefixes));
}

size_t frames_first_own(const json_t *frames, const json_t *signal)
{
	size_t first = 0;
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *frame = json_array_get(frames, i);
		if (is_abort(frame) ||
		    (json_at(signal, "original") && json_is_true(json_at(frame, "interrupted"))))
			first = i;
	}
	for (size_t i = first; i < json_array_size(frames); i++)
		if (!frame_is_runtime(json_array_get(frames, i)) &&
		    json_text(json_array_get(frames, i), "module"))
			return i;
	return first;
}

static void add_frame(struct buf *name, const json_t *frame)
{
	struct span function = span_of(json_text(frame, "function"));
	if (frame_is_runtime(frame))
		return; /* its offsets and variants differ from host to host */
	/* The compiler's own suffixes: ".cold", ".isra.0". */
	if (span_has(function, ".cold") ||
	    span_only(span_from(function, function.len - 1), "0123456789"))
		function = span_cut(&function, '.');
	const struct span module = module_stem(frame);
	function = function.len > 0 ? function : span_of(json_text(frame, "offset"));
	buf_printf(name, "%.*s!%.*s\n", SPAN_ARG(module), SPAN_ARG(function));
}

/* Where an overflow strikes is chance, so it is known by the functions that recurse. */
static bool add_recursion(struct buf *name, const json_t *frames, size_t first)
{
	for (size_t at = first; at < first + 4 * (size_t)TOP_FRAMES; at++) {
		const json_t *start = json_array_get(frames, at);
		SCOPED(strings) members = { 0 };
		if (json_count_or(start, "recursion/times", 0) < ENDLESS)
			continue;
		for (size_t i = at; i < MIN(json_array_size(frames),
					    at + json_count_or(start, "recursion/frames", 0));
		     i++) {
			SCOPED(buf) member = { 0 };
			add_frame(&member, json_array_get(frames, i));
			ignore_result(strings_add(&members, buf_span(&member), ERR_IGNORED));
		}
		strings_sort(&members);
		VEC_EACH(member, &members)
			buf_add_text(name, *member);
		return true;
	}
	return false;
}

struct fingerprint fingerprint_of(const json_t *evidence)
{
	const json_t *signal = json_at(evidence, "signal");
	const json_t *frames = json_at(json_array_get(json_at(evidence, "threads"), 0), "frames");
	const size_t first = frames_first_own(frames, signal);
	SCOPED(buf) name = { 0 };
	SCOPED(buf) site = { 0 };
	buf_printf(&name, "%s\n",
		   json_text_or(signal, "original/name", json_text_or(signal, "name", "")));
	const size_t bare_len = name.len;
	const bool is_recursion = add_recursion(&name, frames, first);
	for (size_t i = first;
	     !is_recursion && i < MIN(first + TOP_FRAMES, json_array_size(frames)); i++) {
		const json_t *frame = json_array_get(frames, i);
		if (json_text(frame, "module"))
			add_frame(&name, frame);
		buf_printf(&site, "%s\n", json_text_or(frame, "offset", ""));
	}
	if (name.len == bare_len)
		buf_add_text(&name,
			     path_name(json_text_or(evidence, "process/exe",
						    json_text_or(evidence, "process/comm", ""))));
	/* One user's or service's crash loop must not cost another its core. */
	buf_printf(&site, "%s%s\n%s\n%" PRIu64 "\n", buf_text(&name),
		   json_text_or(evidence, "process/exe", ""),
		   json_text_or(evidence, "capture/rule", ""),
		   json_count_or(evidence, "process/uid", 0));
	JSON_EACH(module, json_at(evidence, "modules"))
		if (json_at(module, "main"))
			buf_add_text(&site, json_text_or(module, "build_id", ""));

	struct fingerprint print;
	snprintf(print.text, sizeof print.text, "1:%.16s", hash_of(buf_span(&name)).hex);
	snprintf(print.site, sizeof print.site, "%.16s", hash_of(buf_span(&site)).hex);
	return print;
}
