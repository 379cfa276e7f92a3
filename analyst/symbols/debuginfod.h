/* Fetching from the servers in DEBUGINFOD_URLS. Without that variable, the network is not used. */
#pragma once

#include <stdbool.h>

bool debuginfod_is_set(void);
/* These return a descriptor that the caller owns, or 0. What the file has in it is not checked. */
int debuginfod_fetch_debug_file(const char *build_id);
int debuginfod_fetch_binary(const char *build_id);
