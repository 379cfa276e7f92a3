/* Telling the program's own frames from those of its language's runtime. */
#pragma once

#include "bundle/evidence/evidence.h"

/* NULL past the end of the stack. */
static inline const struct frame *frame_at(const struct frames *frames, size_t n)
{
	return n < frames->len ? &frames->items[n] : NULL;
}

/* The module's name without folder or version: "libc" for libc.so.6 and for libc-2.28.so. */
struct span frame_module_stem(const struct frame *frame);
/* Whether the frame is in the C or C++ library or a language's runtime, or on the way to an abort.
 */
bool frame_is_runtime(const struct frame *frame);

/*
 * The index of the innermost frame that is the program's own, past any call of abort. If the
 * program has no frame there: the innermost that a runtime has described, that call, or else 0.
 */
size_t frames_first_own(const struct frames *frames);

/*
 * Stricter than frame_is_runtime: the `n`th frame is not of a standard library either, though that
 * be inlined or linked statically.
 */
bool frame_is_own(const struct frames *frames, size_t n);

/* By its name or its file, since templates and generics are compiled into the program's module. */
bool frame_is_of_cxx_or_rust_library(const struct frame *frame);
/* Also true if a reader has marked a frame as a runtime's. */
bool frames_have_cxx_or_rust_library(const struct frames *frames);

bool frames_have_own(const struct frames *frames);
/* Whether a runtime has described any of them. */
bool frames_have_language(const struct frames *frames);

/*
 * The stack of the thread that got the signal, or else the one that the process has printed. It is
 * empty if there is none.
 */
const struct frames *crash_frames(const struct evidence *ev);
/* As frames_first_own for that stack, but also past a handler that raised the fatal signal. */
size_t crash_first_own(const struct evidence *ev);
/* The same, for a copy of that stack. */
size_t frames_first_of_crash(const struct frames *frames, const struct evidence *ev);
