/* Unwinding a bundle's stacks again from its core, where we may now get further than the host did.
 */
#pragma once

#include "analyst/symbols/module_files.h"

/*
 * Replaces each stack that comes out better. It does nothing unless a stack is in doubt, we have
 * more than the host had, and a key opens the core. Call it before lines are added.
 */
void unwind_again(struct module_files *files, struct examiner *x);
