/* libarchive is loaded on demand, since it brings libraries that the crash handler must not have.
 */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#define LIBARCHIVE "libarchive.so.13"
/* The function of that name, in the library that dlopen has given. */
#define ARCHIVE_CALL(library, name) ((__typeof__(name) *)dlsym(library, #name))
