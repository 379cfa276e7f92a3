/* What both the writers and the readers of evidence.json need to know of it. */
#pragma once

#include "base/data/json.h"

#define EVIDENCE_NAME "evidence.json"

/* The id that the process has in its own namespace, and so knows itself by. */
static inline uint64_t evidence_inner_pid(const json_t *evidence)
{
	const json_t *ids = json_at(evidence, "process/ns_pids");

	return ids ? (uint64_t)json_integer_value(json_array_get(ids, json_array_size(ids) - 1))
		   : json_count_or(evidence, "process/core_pid", 0);
}

/* An array of all that has `frames`: the threads, and the stacks of a profile. */
static inline json_t *evidence_stacks(const json_t *evidence)
{
	json_t *all = json_array();

	json_array_extend(all, json_at(evidence, "threads"));
	json_array_extend(all, json_at(evidence, "profile/stacks"));
	return all;
}
