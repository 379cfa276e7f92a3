/* What triage readers may see of a process's arguments and environment. */
#pragma once

#include "base/data/json.h"
#include "bundle/evidence/process.h"

#define MASK "***"

/*
 * The first `limit` NUL-separated arguments, with what looks secret as "***". We cannot know how a
 * program quotes, so a secret that follows its name is masked to the end of the argument.
 */
struct texts mask_arguments(struct span cmdline, size_t limit, struct arena *arena);
/* Adds the masked form of a command line whose arguments have been joined with spaces. */
void mask_line(struct buf *out, struct span line);

/* An object of the first `limit` variables. Values are null, but for those of an allow-list. */
json_t *mask_environment(struct span environment, size_t limit);
