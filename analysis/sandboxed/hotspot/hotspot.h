/* The reader of HotSpot 11 to 25. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

extern const struct runtime_reader hotspot_reader;
