/* What comes from a bundle, a key file or the config. */
#include "analysis/diff.h"
#include "analysis/findings/findings.h"
#include "analysis/report/report.h"
#include "analysis/stack/fingerprint.h"
#include "base/data/units.h"
#include "bundle/age/stanza.h"
#include "bundle/label.h"
#include "bundle/part/extract.h"
#include "collector/config/config.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "analysis/stack/own_frames.h"
#include "analysis/stack/symbols.h"
#include "analysis/time/chrome_trace.h"
#include "analysis/time/profile.h"
#include "analysis/time/series.h"
#include "analysis/time/timeline_account.h"
#include "analysis/time/trace.h"
#include "bundle/evidence/schema.h"
#include "bundle/reader.h"
#include "bundle/salvage/files.h"
#include "bundle/salvage/layout.h"

static void fuzz_age_header(struct span input)
{
	static struct identities keys;
	SCOPED(age_header) header = { 0 };
	SCOPED(age_key) key = { 0 };

	if (keys.len == 0 && !identities_generate(&keys, ERR_IGNORED))
		abort();
	if (age_header_parse(input, &header, ERR_IGNORED))
		ignore_result(age_unwrap(&header, &(struct age_opener){ .identities = &keys }, &key,
					 ERR_IGNORED));
}

static void read_items(struct part *part)
{
	uint64_t bytes = 0;

	if (!part_survey(part, &bytes, ERR_IGNORED))
		return;
	VEC_EACH(item, &part->items) {
		SCOPED(buf) content = { 0 };
		ignore_result(part_read(part, item->name, MIB, &content, ERR_IGNORED));
	}
}

/* Salvages the payload of `opened` as if it had no label, and takes its key. */
static void run_salvage(struct part *opened)
{
	const struct payload_claim claim = { .size = opened->payload.size };
	SCOPED(part) part = { .id = PART_MEMORY, .key = TAKE(opened->key) };
	SCOPED(damage_log) log = { 0 };
	SCOPED(buf) signed_lines = { 0 };
	SCOPED(proofs) proofs = { 0 };

	if (payload_survey(&part, opened->payload.file, claim.size, &claim, &signed_lines, &log,
			   ERR_IGNORED) &&
	    payload_prove(&part, buf_span(&signed_lines), &proofs, &log, ERR_IGNORED) &&
	    layout_salvage(&part, &proofs, &log, ERR_IGNORED) &&
	    files_salvage(&part, &proofs, &log, ERR_IGNORED))
		read_items(&part);
}

/* The plaintext of a part, which is sealed here so that the parser gets past the hashes. */
static void fuzz_part(struct span input)
{
	SCOPED_FD int fd = memfd_create("part", 0);
	SCOPED(payload_writer) w = { 0 };
	SCOPED(payload_batch) batch = { 0 };
	SCOPED(part) part = { .id = PART_TRIAGE };

	if (!payload_writer_begin(&w, (struct sink){ .fd = fd }, ERR_IGNORED) ||
	    !payload_append(&w, input, true, &batch, ERR_IGNORED) ||
	    !payload_write(&w, &batch, ERR_IGNORED))
		abort();
	part.key = TAKE(w.key);
	part.hash_lines = TAKE(w.hash_lines);
	if (part_open(&part, reader_of_fd(&fd), 0, w.size, ERR_IGNORED))
		read_items(&part);
	run_salvage(&part);
}

static void fuzz_seek_table(struct span input)
{
	SCOPED(seek_table) table = { 0 };

	ignore_result(seek_table_parse(reader_of_span(&input), input.len, &table, ERR_IGNORED));
}

/* The outer tar, and the label and records in it, whether or not their signatures hold. */
static void fuzz_label(struct span input)
{
	SCOPED(container) c = { 0 };
	SCOPED(document) signed_label = { 0 };
	SCOPED(document) label = { 0 };
	SCOPED(document) record = { 0 };
	SCOPED(bundle) listed = { .is_for_listing = true };
	SCOPED(damage_log) log = { 0 };
	SCOPED(bundle) salvaged = { .damage = &log };
	struct span end = input;

	ignore_result(
		bundle_open_reader(&salvaged, reader_of_span(&input), input.len, ERR_IGNORED));
	ignore_result(bundle_open_end(&listed, &end, ERR_IGNORED));
	if (!container_open(&c, reader_of_span(&input), input.len, ERR_IGNORED))
		return;
	ignore_result(document_read(&c, LABEL_NAME, &signed_label, ERR_IGNORED) &&
		      document_verify(&signed_label, LABEL_NAME, ERR_IGNORED));
	if (container_read(&c, LABEL_NAME, MIB, &label.text, ERR_IGNORED) &&
	    json_parse(buf_span(&label.text), &label.json, ERR_IGNORED) &&
	    label_check(label.json, ERR_IGNORED) &&
	    container_read(&c, "custody/1.json", MIB, &record.text, ERR_IGNORED) &&
	    json_parse(buf_span(&record.text), &record.json, ERR_IGNORED))
		ignore_result(custody_check(record.json, 1, &label, ERR_IGNORED));
}

/* Takes `ev` and `spans`. */
static void run_timeline(struct evidence *ev, struct time_spans *spans)
{
	SCOPED(timeline) timeline = { 0 };
	SCOPED(timeline_account) account = { 0 };
	SCOPED(buf) trace = { 0 };

	if (timeline_add(&timeline, ev, spans, ERR_IGNORED) &&
	    timeline_order(&timeline, ERR_IGNORED) &&
	    timeline_list_events(&timeline, &account, ERR_IGNORED))
		chrome_trace_format(&trace, &timeline);
}

/* Each input is compared with the one before. */
static void run_diff(struct span input)
{
	static struct evidence earlier;
	SCOPED(evidence) ev = { 0 };
	SCOPED(diff) diff = { 0 };

	if (!evidence_parse(input, &ev, ERR_IGNORED))
		return;
	ignore_result(diff_evidence(&ev, &earlier, &diff, ERR_IGNORED));
	evidence_release(&earlier);
	earlier = TAKE(ev);
}

/* The unknown key `spans` stands in for the file of a trace. */
static void fuzz_evidence(struct span input)
{
	SCOPED(evidence) ev = { 0 };
	SCOPED(time_spans) spans = { 0 };
	SCOPED(buf) page = { 0 };
	SCOPED(buf) rewritten = { 0 };

	if (!evidence_parse(input, &ev, ERR_IGNORED))
		return;
	fingerprint_of(&ev, crash_frames(&ev));
	crash_site_of(&ev);
	symbols_add(&ev, &(struct examiner){ 0 }, &(struct examined_process){ 0 });
	ignore_result(
		time_spans_parse(span_of(json_text(ev.unknown, "spans")), &spans, ERR_IGNORED));
	trace_summarise(&ev, &spans);
	profile_summarise(&ev);
	series_summarise(&ev);
	findings_derive(&ev);
	evidence_format(&rewritten, &ev);
	report_format(&page, &ev, input);
	if (span_has(buf_span(&page), "<script") || span_has(buf_span(&page), "\x1b"))
		abort();
	run_timeline(&ev, &spans);
	run_diff(input);
}

static void fuzz_keys(struct span input)
{
	SCOPED(recipients) readers = { 0 };
	SCOPED(identities) keys = { 0 };
	SCOPED(signer) signer = { 0 };
	SCOPED(strings) trusted = { 0 };
	struct recipient locked;

	ignore_result(recipients_add_file(&readers, input, ERR_IGNORED));
	ignore_result(identities_add_file(&keys, input, &locked, ERR_IGNORED));
	ignore_result(signer_parse(&signer, input, ERR_IGNORED));
	ignore_result(minisign_add_public_keys(&trusted, input, ERR_IGNORED));
}

static void fuzz_config(struct span input)
{
	const struct recipients none = { 0 };
	SCOPED(config) config = { 0 };
	SCOPED(buf) text = { 0 };
	uint64_t ns = 0;

	ignore_result(moment_parse(input, DAY, &ns, ERR_IGNORED));
	/* It must not be led to the files of this machine. */
	if (span_has(input, "/") ||
	    !config_parse(&config, input, "/nonexistent/inquest.conf", ERR_IGNORED))
		return;
	config_format(&text, &config);
	config_replace_readers(&text, input, &none);
}

const struct fuzzer bundle_fuzzers[] = {
	{ "age-header", fuzz_age_header }, { "part", fuzz_part },
	{ "seek-table", fuzz_seek_table }, { "label", fuzz_label },
	{ "evidence", fuzz_evidence },	   { "keys", fuzz_keys },
	{ "config", fuzz_config },	   { NULL, NULL },
};
