/* Asking the examiner where breakpoints can go. Offsets are from the start of the module. */
#pragma once

#include "analysis/examiner/examiner.h"
#include "bundle/elf/function.h"

/* An offset at which no function begins is EINVAL. */
MUST_USE bool examiner_read_function(struct examiner *x, struct examined_file file, uint64_t offset,
				     struct function_code *out, struct err *e);

/* The safety of the instruction at a return address. It is unsafe unless a call comes before it. */
enum breakpoint_safety examiner_check_return_site(struct examiner *x, struct examined_file file,
						  uint64_t offset);
