/* The build ID and the version of an executable or a library, read from its program headers alone.
 */
#pragma once

#include "base/data/reader.h"

enum { BUILD_ID_MAX = 64 };

struct build_id {
	char hex[2 * BUILD_ID_MAX + 1]; /* empty if there is none */
};

/* Empty unless `bytes` has a length that a build ID can have. */
struct build_id build_id_of(struct span bytes);
/* For text that a bundle gives as a build ID. */
bool build_id_is_valid(const char *hex);
/* Needs only the start of the file, so the first page of a mapping will do. Faults are ENOEXEC. */
MUST_USE bool build_id_read(struct reader file, struct build_id *out, struct err *e);

struct version {
	char text[64]; /* empty if there is none */
};

/* Empty unless the text has the length and the characters of a version. */
struct version version_of_text(struct span text);
/* From the JSON in .note.package. */
struct version package_version_read(struct reader file);
