/* Writing the entries of a part out as files. */
#pragma once

#include "bundle/part/reader.h"

/*
 * Decodes a file on all cores into `fd`, an empty regular file. Holes, and pages of zeros,
 * become holes.
 */
MUST_USE bool part_file_extract(const struct part_file *f, int fd, struct err *e);
/* Writes the file, zeros and all, at the current position of `fd`, which may be a pipe. */
MUST_USE bool part_file_stream(struct part_file *f, int fd, struct err *e);

/*
 * Checks that the part holds only files, folders, and hard links to its own earlier files. Adds to
 * *bytes the most disk space that extracting the part can take.
 */
MUST_USE bool part_survey(struct part *p, uint64_t *bytes, struct err *e);

/* Extracts a surveyed part beneath `dir`. No link is followed, and no file replaced. */
MUST_USE bool part_extract(struct part *p, int dir, struct err *e);
