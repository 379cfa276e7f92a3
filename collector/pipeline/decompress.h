/* Decompressing a core as it is read, by libarchive, in the sandbox. */
#pragma once

#include "base/sys/child.h"

/* So many bytes at the start of a file tell its format. */
enum { DECOMPRESS_MAGIC_SIZE = 6 };

/* Whether `magic` is that of zstd, lz4, xz, gzip or bzip2. */
bool decompress_recognises(struct span magic);
/* `magic` has been read from `fd` already. The plain bytes then come from the child's socket. */
MUST_USE bool decompress_start(struct child *c, struct span magic, int fd, struct err *e);
