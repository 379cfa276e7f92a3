/* C++'s type_info objects, as the Itanium C++ ABI lays them out. */
#pragma once

#include "analysis/sandboxed/subject.h"

struct cxx_object {
	uint64_t type; /* the address of its type_info */
	uint64_t address;
};

/* The mangled name. It is empty unless it lies in a module's file, so it is never a value. */
struct span cxx_type_name(struct subject *s, uint64_t type);
/* Adds the name as the source has it. */
void cxx_type_add_name(struct buf *out, struct span mangled);
/* The address of the part of `object` that has the class of that mangled name; 0 if none has. */
uint64_t cxx_find_base(struct subject *s, struct cxx_object object, const char *mangled);
