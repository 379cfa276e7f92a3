/* One graph of the waits of a process, or of all the processes of an incident. */
#pragma once

#include "analysis/tables/lookup.h"
#include "bundle/evidence/evidence.h"

/* All that is known of a thread, a task or a process. Any pointer may be NULL. */
struct wait_node {
	struct party party;
	const struct evidence *evidence; /* if its process was captured */
	const struct related_process *related;
	const struct thread *thread;
	const struct thread_time *time;
	const struct task *task;
	const struct wait_edge *edge; /* what it waits for */
};

/* Those who wait for the same thing. */
struct wait_group {
	const struct wait_edge *edge;	 /* the first */
	const struct evidence *evidence; /* that has the edges */
	LIST(const struct wait_edge *) edges;
	uint64_t count, unmoved, moved;
};

struct wait_graph {
	struct arena *arena;
	LIST(const struct evidence *) members;
	LIST(struct wait_group) groups; /* the largest first */
	struct lookup processes, related, threads, times, tasks, edges;
};

void wait_graph_release(struct wait_graph *g);
/* The evidence is borrowed, and its waits are complete. `arena` records a failed allocation. */
void wait_graph_make(struct wait_graph *g, const struct evidence *const *members, size_t count,
		     struct arena *arena);

/* `seen_by` is the evidence that names the party. A process that has one thread is that thread. */
struct wait_node wait_node_of(const struct wait_graph *g, const struct evidence *seen_by,
			      struct party party);
/* NULL if it has none. */
const struct frames *wait_node_frames(const struct wait_node *node);
/* The innermost frame of the program's own; NULL if it has no frames. */
const struct frame *wait_node_place(const struct wait_node *node);
bool wait_node_is_stopped(const struct wait_node *node);
/* It ran, or was ready to, for nearly all the interval. */
bool wait_node_is_busy(const struct wait_node *node);

enum { CHAIN_LEN_MAX = 64 };

/* A waiter, the holder that it waits for, the one that this waits for, and so on. */
struct wait_chain {
	struct wait_node nodes[CHAIN_LEN_MAX];
	size_t len;
	bool has_cycle;
	size_t cycle_start; /* the last waits for that one */
};

void wait_chain_follow(const struct wait_graph *g, const struct wait_group *group,
		       struct wait_chain *out);
/* The last wait on it. */
const struct wait_edge *wait_chain_last_edge(const struct wait_chain *chain);

/* It is held by one at a time, who is meant to let it go soon. */
bool wait_is_for_lock(const struct wait_edge *edge);
