/* The entries of /proc/PID/pagemap, one for each page. */
#pragma once

#include <stdint.h>

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_STATE (ENTRY_PRESENT | ENTRY_SWAPPED)
#define ENTRY_FRAME ((UINT64_C(1) << 55) - 1)
