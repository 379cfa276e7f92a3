/* Frames and threads as people read them. The text is the process's: escape it when printing. */
#pragma once

#include "base/data/buf.h"
#include "bundle/evidence/thread.h"

enum frame_detail {
	FRAME_NAME,  /* "parse", or "libc.so.6+0x2724a" */
	FRAME_BRIEF, /* "parse (config.c:41)" */
	FRAME_FULL,  /* with the whole path, and the module */
};

/* "0x7f00c0de", or the short text `fallback` if the address is unknown. */
struct phrase address_phrase(struct address address, const char *fallback);
void frame_text(struct buf *out, const struct frame *frame, enum frame_detail detail);
/* "Python", "C++" */
const char *language_title(enum language language);
/* 4130 "worker". `name` may be NULL. */
void thread_text(struct buf *out, uint64_t tid, const char *name);
