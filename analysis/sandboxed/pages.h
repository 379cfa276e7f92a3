/* The process's memory, as the examiner has it: each page is asked of the parent. */
#pragma once

#include "base/data/reader.h"
#include "bundle/elf/arch.h"

enum { PAGES_CACHED = 1021 /* a prime, since stacks lie a power of 2 apart */ };

struct cached_page {
	bool was_asked_for;
	uint64_t address;
	struct buf message; /* the parent's answer */
};

struct pages {
	int socket;
	uint64_t tag_bits; /* of an address, which are ignored */
	struct cached_page cache[PAGES_CACHED];
};

/* Empties the cache. */
void pages_release(struct pages *p);
/* A page that the parent lacks, or that is past its budget, is ENODATA. */
struct reader pages_reader(struct pages *p);
