/* What a capture does for the store once its bundle is published. */
#pragma once

#include "collector/pipeline/destination.h"

/*
 * If the bundle is in the spool, moves it into the store if it can, and else says where it waits.
 * `d->output.path` is then where the bundle is.
 */
void upkeep_deliver(struct destination *d);
/*
 * Expires old bundles, brings in those that wait, refills the reserve, saves the config as the last
 * good one, and updates the metrics. It does nothing for a bundle in the spool.
 */
void upkeep_run(struct destination *d, const struct evidence *ev, bool is_new);
