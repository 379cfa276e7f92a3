/* Tidying a remote: what killed commands have left there, and objects that no bundle needs. */
#pragma once

#include "collector/remote/rclone.h"

/* A bundle's replacement has this after its name, until it has been read back and is moved. */
#define REPLACEMENT_SUFFIX ".new"

/* Completes a move that was cut off. Deletes partial uploads, and a replacement whose bundle is
 * there. */
MUST_USE bool remote_recover(const struct remote *r, struct err *e);
/* Deletes no object from a folder that has a bundle which cannot be read, or is being replaced. */
MUST_USE bool remote_sweep(const struct remote *r, struct err *e);
