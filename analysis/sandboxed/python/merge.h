/* Setting a thread's Python frames among its native ones. */
#pragma once

#include "analysis/sandboxed/python/frames.h"

/*
 * Each group goes before the native call that runs it, and takes that call's pc. A group whose
 * native call is not among the frames has no pc.
 */
void python_merge_frames(struct walk *w, const struct python_frames *python);
