/* Telling one crash from another by the stack of the thread that crashed. */
#pragma once

struct evidence;
struct frames;

struct fingerprint {
	char text[20];
};

/*
 * "2:" and 16 hex digits: the same for one bug, on any host and in any build. The evidence has its
 * signal. `frames` is the stack of its first thread, with inlined frames and hashes of code.
 */
struct fingerprint fingerprint_of(const struct evidence *ev, const struct frames *frames);

/*
 * Finer: the same only for the same instructions of the same build. Empty if there was no crash, or
 * the stack does not show where in the program's own code it was.
 */
struct fingerprint crash_site_of(const struct evidence *ev);
