/* The rows of arch.c's table, each of which has a file of its own. */
#pragma once

#include "bundle/elf/arch.h"

extern const struct arch arch_x86_64, arch_i386, arch_arm64;
