/*
 * Finding a panic that is under way, with no symbols. From Rust 1.70 on, its frames are these,
 * innermost first:
 *
 *	panic_with_hook		     has what a hook is given: a &dyn Any and a &Location
 *	a closure		     has the value that the &dyn Any points to
 *	__rust_end_short_backtrace   is small, and cannot return
 *	panic_handler or begin_panic has the &Location too
 *
 * A panic that was caught leaves the same words on the stack, but not in frames of this shape.
 * None of this is promised by Rust, so all that comes of it is a heuristic.
 */
#pragma once

#include "analysis/sandboxed/walk.h"

struct rust_location {
	uint64_t address;
	struct span file; /* in a module's file */
	uint32_t line, column;
};

/* A value of any type. */
struct rust_any {
	uint64_t address, size;
};

enum { RUST_STR_SIZE = 16, RUST_STRING_SIZE = 24 };

struct rust_string {
	uint64_t text, len, capacity;
};

/* The order of a String's fields varies, but its pointer is the greatest, and its length least. */
struct rust_string rust_string_at(struct subject *s, uint64_t address);

struct rust_panic {
	size_t entry_frame; /* the index of the last of those four */
	struct rust_location location;
	struct rust_any payload;
};

/* Finds the innermost. */
bool rust_find_panic(const struct walk *w, struct rust_panic *out);

/*
 * Finds the payload of an earlier panic, which unwound as far as a frame of this stack that may
 * not unwind. Only chance leaves a pointer to it on the stack.
 */
bool rust_find_stopped_payload(const struct walk *w, const struct rust_panic *last,
			       struct rust_any *out);
