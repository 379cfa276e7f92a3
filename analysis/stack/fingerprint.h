/* Telling one crash from another by the stack of the thread that crashed. */
#pragma once

#include "base/data/json.h"

struct fingerprint {
	char text[20]; /* "1:" and 16 hex digits: the same for one bug, on any host */
	char site[17]; /* finer: the same only for the same instructions of the same build */
};

/* `evidence` has `signal` and the frames of its first thread. */
struct fingerprint fingerprint_of(const json_t *evidence);

/* The first frame that is the program's own doing, past any abort and signal handler. */
size_t frames_first_own(const json_t *frames, const json_t *signal);
/* Whether it is in the C or C++ library, or in what other languages go through in order to die. */
bool frame_is_runtime(const json_t *frame);
