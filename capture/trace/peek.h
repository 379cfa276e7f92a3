/* A few bytes of the memory of a thread that is in ptrace-stop. Call these from its tracer. */
#pragma once

#include <sys/types.h>

#include "base/data/reader.h"

/* The reader borrows `tid`. */
struct reader peek_reader(pid_t *tid);
/* Writes whole words, also to memory that the thread itself may not write. */
MUST_USE bool poke_words(pid_t tid, uint64_t address, struct span words);
