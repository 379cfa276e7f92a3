/* Picking the few greatest items of an array, without sorting or copying the array. */
#pragma once

#include "base/data/vec.h"

struct ranked {
	size_t place; /* the item's index in the caller's array */
	uint64_t weight;
};

/* The greatest weight comes first. Items of equal weight keep the order of their offers. */
struct ranking {
	struct ranked *items;
	size_t len, limit;
};

/* An empty ranking of at most `max` items, whose storage lasts until the end of the block. */
#define RANKING(max) ((struct ranking){ .items = (struct ranked[max]){ { 0 } }, .limit = (max) })

/* Whether an item of this weight would enter the ranking. */
bool ranking_admits(const struct ranking *r, uint64_t weight);
void ranking_offer(struct ranking *r, size_t place, uint64_t weight);
