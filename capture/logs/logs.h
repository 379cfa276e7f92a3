/* The last output of a process. It may hold anything, so it goes to the memory part. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "capture/file_helper.h"
#include "capture/process.h"

#define LOG_TAIL_MAX (256 * KIB)

/* Handles that outlast the process. They give no access: its files are read with its own ids. */
struct logs {
	struct file_helper helper;
	int streams[2], folder, root;
};

void logs_release(struct logs *l);
/* `p` is borrowed. */
void logs_pin(struct logs *l, const struct process *p);
/* False before logs_pin, and after logs_attach. */
static inline bool logs_are_pinned(const struct logs *l)
{
	return l->root > 0;
}

/* Attaches the tails of standard output and error where they are files, and a JVM's crash report.
 */
void logs_attach(struct logs *l, struct evidence *ev);
/* Adds the end of standard error, if that is a file, and returns the file's size. */
uint64_t logs_read_stderr(struct logs *l, uint64_t limit, struct buf *out);
MUST_USE bool logs_read_end(struct helper_file *f, uint64_t limit, struct buf *out, struct err *e);
/* Adds a file to the memory part, and lists it in `attachments`. `source` says what it is. */
void logs_add(struct evidence *ev, const char *name, const char *source, struct span bytes);
