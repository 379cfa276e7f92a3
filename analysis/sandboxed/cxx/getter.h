/*
 * What a function such as what() would return, worked out from its x86-64 instructions.
 *
 * Trust: nothing is executed. We follow a model that has moves, sums, tests for zero and calls, and
 *        give up at any other instruction and at any write outside the model's own stack.
 */
#pragma once

#include "analysis/sandboxed/subject.h"

/* The result of `function(argument)`; 0 if the function does more than fetch a value. */
uint64_t getter_result(struct subject *s, uint64_t function, uint64_t argument);
