/* Telling one crash from another by the stack of the thread that crashed. */
#pragma once

struct evidence;

struct fingerprint {
	char text[20]; /* "1:" and 16 hex digits: the same for one bug, on any host */
	char site[17]; /* finer: the same only for the same instructions of the same build */
};

/* The evidence has its signal and the frames of its first thread, without inlined frames. */
struct fingerprint fingerprint_of(const struct evidence *ev);
