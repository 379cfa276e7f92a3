/* Estimating how small an entry will compress, from samples of it. */
#pragma once

#include "bundle/part/frames.h"

/* The estimate for `size` bytes of `source`; 0 if the source is sequential, or cannot be read. */
uint64_t part_estimate(struct source source, uint64_t size);
