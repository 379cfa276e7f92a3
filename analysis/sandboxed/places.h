/* The distinct places in source that a runtime's frames name. A frame keeps only the number. */
#pragma once

#include "base/data/arena.h"
#include "base/data/index.h"
#include "bundle/evidence/thread.h"

struct place {
	enum language language;
	struct span function, file; /* UTF-8; empty if it is not known */
	uint32_t line;		    /* 0 if it is not known */
	bool is_standard;	    /* it is in the runtime or its standard library */
};

/* The number of no place. A frame that has it is a native one. */
enum { NO_PLACE = 0 };

struct places {
	struct index by_text;
	VEC(struct place) all;
	struct arena texts;
};

void places_release(struct places *p);
/* The place's number, for as long as `p` lasts. Its texts are copied, and cut to a limit. */
uint32_t places_add(struct places *p, struct place place);
/* All zeros for NO_PLACE. */
struct place places_get(const struct places *p, uint32_t number);
