/* The checksum by which a .gnu_debuglink names its debug file. */
#pragma once

#include "base/data/reader.h"

bool debug_link_matches(struct reader file, uint64_t size, uint32_t crc);
