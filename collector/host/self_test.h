/* Crashing a child of ours for real, to see that its bundle arrives. */
#pragma once

#include "collector/config/home.h"

/* Call it only if we are the kernel's handler. */
MUST_USE bool self_test_run(const struct home *h, struct path *bundle, struct err *e);
