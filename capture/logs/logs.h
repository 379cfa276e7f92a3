/* What a process last said. It may hold anything, so it is for the
 * memory part. */
#pragma once

#include "capture/evidence.h"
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
/* The tails of standard output and error where they are files, and a JVM's crash report. */
void logs_attach(struct logs *l, struct untyped_evidence *ev);
/* Adds a file to the memory part, and lists it in `attachments`. `source` says what it is. */
void logs_add(struct untyped_evidence *ev, const char *name, const char *source, struct span bytes);
