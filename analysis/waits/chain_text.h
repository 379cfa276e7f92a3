/* A chain of waits, in words. The text is the process's: escape it when printing. */
#pragma once

#include "analysis/waits/graph.h"

/* The steps belong to the graph's arena. The first stands for all of the group. */
struct chain_steps chain_describe(const struct wait_graph *g, const struct wait_group *group,
				  const struct wait_chain *chain);
/* "3 threads in post (bank.c:9) wait for the mutex at 0x40, held by thread 7 ..., which ..." */
void chain_add_sentence(struct buf *out, const struct chain_steps *steps);
