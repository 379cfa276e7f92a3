/* The reader of C++ exceptions, in libstdc++ and libc++. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

extern const struct runtime_reader cxx_reader;
