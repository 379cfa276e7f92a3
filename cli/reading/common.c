#include "cli/reading/common.h"

#include <fcntl.h>

#include "analysis/findings/findings.h"
#include "analysis/stack/symbols.h"
#include "analysis/time/profile.h"
#include "analysis/time/series.h"
#include "analysis/time/trace.h"
#include "bundle/evidence/schema.h"
#include "capture/cgroup.h"
#include "cli/terminal.h"
#include "collector/store/state.h"

static bool ask_passphrase(const char *path, struct buf *out, struct err *e)
{
	return terminal_ask_secret(path_format("Passphrase for %s: ", path).text, out, e);
}

bool reading_find(struct reading *r, struct invocation *in, const char *name, struct err *e)
{
	const struct bundle_search where = { &in->home, option_text(in, OPT_FROM),
					     &in->values[OPT_TRUST], &in->candidates };

	r->spare_memory = memory_available();
	return reading_open(r, &where, name, e);
}

bool reading_begin(struct reading *r, struct invocation *in, const char *name, struct err *e)
{
	VEC_EACH(folder, &in->values[OPT_DEBUG_DIR]) {
		SCOPED_FD int dir = 0;
		if (!io_open(AT_FDCWD, *folder, O_PATH | O_DIRECTORY, &dir, e))
			return err_about(e, "--debug-dir");
	}
	r->keys.ask_passphrase = ask_passphrase;
	return reading_find(r, in, name, e) &&
	       keyring_load(&r->keys, &in->home, &in->values[OPT_IDENTITY], e);
}

static void describe_step(json_t *step, const json_t *document)
{
	static const char *const keys[] = { "type", "time", "who", "reason", "signer" };

	ARRAY_EACH(key, keys)
		json_put_from(step, *key, document);
	json_t *parts = json_child(step, "parts");
	for (enum part_id id = 0; id < PART_COUNT; id++)
		json_put_from_as(parts, part_name(id),
				 json_at(json_at(document, "parts"), part_name(id)), "readers");
}

json_t *reading_describe(const struct reading *r)
{
	const json_t *label = r->bundle.label.json;
	json_t *about = json_object();

	json_put_text(about, "path", r->path.text);
	json_put_from(about, "id", label);
	json_put_from(about, "signer", label);
	json_put_bool(about, "trusted", r->is_trusted);
	json_t *parts = json_child(about, "parts");
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		json_t *part =
			bundle_part_entry(&r->bundle, id) ? json_child(parts, part_name(id)) : NULL;
		json_put_from_as(part, "size_bytes",
				 json_at(json_at(label, "parts"), part_name(id)), "size");
		json_put_from(
			part, "readers",
			json_at(json_at(bundle_latest(&r->bundle)->json, "parts"), part_name(id)));
	}
	json_t *capture = json_append_object(json_list(about, "custody"));
	describe_step(capture, label);
	json_put_text(capture, "type", "capture");
	json_put_from_as(capture, "who", label, "hostname");
	VEC_EACH(record, &r->bundle.custody)
		describe_step(json_append_object(json_list(about, "custody")), record->json);
	return about;
}

static void add_crash_count(json_t *about, const struct reading *r)
{
	SCOPED(store) store = { 0 };
	const char *fingerprint = json_text(r->bundle.label.json, "fingerprint");

	if (fingerprint && store_open(&store, path_folder(r->path.text).text, ERR_IGNORED))
		json_put(about, "seen", state_read_one(&store, STATE_CRASHES, fingerprint));
}

bool reading_analyse(struct reading *r, const struct invocation *in, json_t **out, struct err *e)
{
	struct symbol_sources sources = { .debug_dirs = &in->values[OPT_DEBUG_DIR],
					  .file_max_bytes = MIN(r->spare_memory / 6, 4 * GIB) };
	json_auto_t *evidence = NULL;

	if (!reading_evidence(r, &evidence, e) ||
	    (!reading_part(r, PART_BINARIES, &sources.binaries, e) && e->code == ERR_DAMAGED))
		return false;
	SCOPED(evidence) typed = { 0 };
	shape_read(&evidence_shape, evidence, &typed.arena, &typed);
	json_decref(TAKE(evidence));
	if (!symbols_add(&typed, &sources, e) ||
	    !(shape_write(&evidence_shape, &typed, &evidence) || err_memory(e)))
		return err_about(e, "%s: the binaries part", r->path.text);
	SCOPED(time_spans) spans = { 0 };
	if (!reading_spans(r, &spans, e))
		return false;
	trace_summarise(evidence, &spans);
	profile_summarise(evidence);
	series_summarise(evidence);
	findings_add(evidence);
	json_put(evidence, "bundle", reading_describe(r));
	add_crash_count(json_at(evidence, "bundle"), r);
	*out = json_incref(evidence);
	return true;
}
