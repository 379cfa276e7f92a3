/* BRIDGE: only until the pipeline's evidence is typed. */
#include "analysis/stack/fingerprint.h"
#include "bundle/evidence/schema.h"

struct fingerprint fingerprint_of_json(json_t *json);

struct fingerprint fingerprint_of_json(json_t *json)
{
	SCOPED(evidence) ev = { 0 };

	shape_read(&evidence_shape, json, &ev.arena, &ev);
	return fingerprint_of(&ev);
}
