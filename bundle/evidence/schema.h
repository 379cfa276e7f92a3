/* The one mapping between the evidence's types and JSON. Keys that it does not know are kept. */
#pragma once

#include "base/data/shape.h"
#include "bundle/evidence/evidence.h"

/* What is not a JSON object is ERR_DAMAGED. `out` is empty beforehand. */
MUST_USE bool evidence_parse(struct span text, struct evidence *out, struct err *e);
/* Adds evidence.json. */
void evidence_format(struct buf *out, const struct evidence *ev);

/* For shape_read and shape_write, where a part of the evidence stands alone. */
extern const struct shape evidence_shape, process_info_shape, cgroup_info_shape, cpu_stat_shape,
	resource_pressure_shape, pressure_shape, cpu_time_shape, io_counters_shape,
	thread_counters_shape, label_shape, bundle_copy_shape, crash_count_shape, finding_shape,
	wait_edge_shape;

/* For shape_name_of and shape_value_named. */
extern const struct shape capture_kind_shape, core_state_shape, degraded_shape, gap_subject_shape,
	descriptor_kind_shape, thread_state_shape, wait_kind_shape, language_shape,
	pressure_scope_shape, resource_shape, trace_kind_shape, finding_id_shape,
	custody_type_shape, part_state_shape, socket_state_shape;

/* The word that stands for an enum's value in JSON; `fallback` if the value is unknown. */
#define NAME_OR(type, value, fallback) text_or(shape_name_of(&type##_shape, value), fallback)

/* What the gap is about, in words. */
static inline const char *gap_what(const struct gap *gap)
{
	return text_or(gap->name, NAME_OR(gap_subject, gap->subject, "?"));
}
