/* A bar on standard error, for work that lasts. It is erased when the work ends. */
#pragma once

#include <pthread.h>

#include "base/data/progress.h"

/* A thread draws it, so that a terminal that has stalled never holds up the work. */
struct progress_bar {
	struct progress progress; /* first, so that its address is the bar's */
	pthread_t thread;
	int wake; /* an eventfd that ends the thread; 0 while there is none */
};

/* NULL unless standard error is a terminal that can erase a line. */
struct progress *progress_bar_open(struct progress_bar *bar);
