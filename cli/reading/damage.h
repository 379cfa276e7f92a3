/* Telling the user what salvaging has found. */
#pragma once

#include "analyst/reading.h"

/* Lists the damage of a salvaged reading on standard error. */
void tell_damage(const struct reading *r);
