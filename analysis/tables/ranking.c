#include "analysis/tables/ranking.h"

bool ranking_admits(const struct ranking *r, uint64_t weight)
{
	return r->len < r->limit || weight > r->items[r->len - 1].weight;
}

void ranking_offer(struct ranking *r, size_t place, uint64_t weight)
{
	if (!ranking_admits(r, weight))
		return;
	r->len = MIN(r->len + 1, r->limit);
	size_t at = r->len - 1;
	for (; at > 0 && r->items[at - 1].weight < weight; at--)
		r->items[at] = r->items[at - 1];
	r->items[at] = (struct ranked){ place, weight };
}
