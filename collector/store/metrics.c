#include "collector/store/metrics.h"

#include "base/sys/draft.h"
#include "bundle/evidence/schema.h"
#include "collector/store/objects.h"
#include "collector/store/space.h"
#include "collector/store/state.h"

static const char *const reasons[DROP_REASONS] = { "failed", "cooldown", "max-per-hour" };

static const char *path_of(const struct config *c)
{
	const struct value *file = config_get(c, SET_METRICS_FILE);

	return file->is_set ? file->texts.items[0] : NULL;
}

static void add_heading(struct buf *text, const char *name, const char *help)
{
	buf_printf(text, "# HELP inquest_%s %s\n# TYPE inquest_%s %s\n", name, help, name,
		   span_ends(span_of(name), "_total") ? "counter" : "gauge");
}

static void add_value(struct buf *text, const char *name, const char *help, double value)
{
	add_heading(text, name, help);
	buf_printf(text, "inquest_%s %.15g\n", name, value);
}

static bool write_file(const struct store *s, const struct config *c, const json_t *counts,
		       struct err *e)
{
	SCOPED(inventory) bundles = { 0 };
	SCOPED(buf) text = { 0 };

	if (!store_list(s, &bundles, e))
		return false;
	add_heading(&text, "captures_total", "Bundles stored.");
	for (enum capture_kind kind = KIND_CRASH; kind < KIND_COUNT; kind++) {
		const char *name = NAME_OR(capture_kind, kind, "");
		buf_printf(&text, "inquest_captures_total{kind=\"%s\"} %lu\n", name,
			   json_count_or(counts, name, 0));
	}
	add_heading(&text, "drops_total", "Captures that were due, and gave no bundle.");
	ARRAY_EACH(reason, reasons)
		buf_printf(&text, "inquest_drops_total{reason=\"%s\"} %lu\n", *reason,
			   json_count_or(counts, *reason, 0));
	add_value(&text, "new_crashes_total",
		  "Crashes whose fingerprint the store had not counted before.",
		  (double)json_count_or(counts, "new", 0));
	add_value(&text, "degraded_total", "Bundles with less in them than was asked for.",
		  (double)json_count_or(counts, "degraded", 0));
	add_value(&text, "hold_seconds_total", "Time for which processes were stopped or kept.",
		  (double)json_count_or(counts, "held_us", 0) / 1e6);
	add_value(&text, "store_bundles", "Bundles in the store.", (double)bundles.len);
	add_value(&text, "store_bytes", "Their size.", (double)store_used_bytes(s, &bundles));
	add_value(&text, "store_max_bytes", "The store's max-use.", (double)space_of(s, c).max_use);
	return (buf_check(&text, e) &&
		draft_save(path_of(c), buf_span(&text), 0644, DRAFT_REPLACE, e)) ||
	       err_about(e, "metrics-file");
}

bool metrics_note_capture(const struct store *s, const struct config *c, const struct evidence *ev,
			  bool is_new, struct err *e)
{
	SCOPED(state_record) r = { 0 };

	if (!path_of(c))
		return true;
	if (!state_record_open(&r, s, STATE_METRICS, "counts", e))
		return false;
	json_add_count(r.json, NAME_OR(capture_kind, ev->kind, ""), 1);
	json_add_count(r.json, "new", is_new);
	json_add_count(r.json, "degraded", ev->capture.degraded != DEGRADED_NOT);
	json_add_count(r.json, "held_us", (uint64_t)(ev->capture.held_ms.value * 1000));
	return state_write(r.fd, r.json, e) && write_file(s, c, r.json, e);
}

bool metrics_note_drop(const struct home *h, const struct config *c, enum drop_reason reason,
		       struct err *e)
{
	SCOPED(store) s = { 0 };
	SCOPED(state_record) r = { 0 };

	if (!path_of(c))
		return true;
	if (!store_create(&s, h->store.text, c, e) ||
	    !state_record_open(&r, &s, STATE_METRICS, "counts", e))
		return false;
	if (reason != DROP_NONE)
		json_add_count(r.json, reasons[reason], 1);
	return state_write(r.fd, r.json, e) && write_file(&s, c, r.json, e);
}
