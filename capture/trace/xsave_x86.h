/* The layout of the XSAVE area on this processor. */
#pragma once

#include "bundle/elf/xsave_x86.h"

/* Indexed by component. The first call is slow in a virtual machine: make it before a stop. */
const struct xsave_component *xsave_layout(void);
