/* Telling the examiner of a process, for the questions about its stacks and lines. */
#pragma once

#include "analysis/examiner/examiner.h"
#include "bundle/elf/arch.h"

struct examined_module {
	uint64_t start, end;
	const char *path;  /* borrowed */
	bool is_in_memory; /* it has no file, and is read from the process's pages */
	bool is_program;
};

struct address_range {
	uint64_t start, end;
};

struct examined_process {
	const struct arch *arch;
	uint64_t expanded_max;		     /* of one file's compressed debug sections */
	VEC(struct examined_module) modules; /* one that lies in a hole of another comes later */
	VEC(struct address_range) code;	     /* in address order */
	struct file_source files;	     /* by the modules' places in that list */
};

void examined_process_release(struct examined_process *p);

/* NULL if the address is in none. */
const struct examined_module *examined_module_at(const struct examined_process *p,
						 uint64_t address);
bool examined_code_at(const struct examined_process *p, uint64_t address);

/* Call it before the first such question, and again if `has_process` has been cleared. */
MUST_USE bool examiner_load_process(struct examiner *x, const struct examined_process *p,
				    struct budget *budget, struct err *e);
