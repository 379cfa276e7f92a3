/* Ending a command that has run for too long. */
#pragma once

#include "collector/pipeline/request.h"

/*
 * Takes a snapshot of the process and all beneath it, and then ends them: with SIGTERM, and those
 * that outlast it with SIGKILL. Nobody traces them. A snapshot that fails is told to `notify`.
 */
void timeout_end_tree(const struct request *request, pid_t root);
