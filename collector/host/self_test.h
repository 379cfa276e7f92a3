/* Crashing a child of ours for real, to see that its bundle arrives. */
#pragma once

#include "collector/config/home.h"

/* inquest must be the kernel's crash handler. `bundle` receives the new bundle's path. */
MUST_USE bool self_test_run(const struct home *h, struct path *bundle, struct err *e);
