/*
 * A pseudo-terminal that stands in for the terminal on our standard error. A pager reads its keys
 * from there, so the modes that it sets go to the real terminal, and the keys come back.
 */
#pragma once

#include "base/data/span.h"

struct pty {
	int master;  /* borrowed */
	bool is_raw; /* the command reads single keys from it */
};

/* `ends` gets the master and the slave, which the caller owns. */
MUST_USE bool pty_open(struct pty *p, int ends[2]);
/* Acts on one read from the master, and returns the command's output in it. */
struct span pty_take_packet(struct pty *p, struct span packet);
void pty_copy_size(const struct pty *p);
/* Whether our job may read the real terminal. */
bool pty_is_in_foreground(void);
void pty_pass_keys(const struct pty *p);
