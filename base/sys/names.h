/* The names of signals and errors, which glibc gives only from version 2.32. */
#pragma once

#include <stdint.h>

/* Such as "SIGSEGV" and "ENOENT". NULL if the number has no name. */
const char *signal_name(uint64_t number);
const char *errno_name(uint64_t number);
