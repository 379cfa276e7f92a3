#include "analyst/redact.h"

#include <ctype.h>

#include "base/data/json.h"
#include "base/data/text.h"
#include "base/sys/clock.h"
#include "bundle/evidence/schema.h"
#include "bundle/writer.h"

#define MARK "[redacted]"
enum { DEPTH_MAX = 64 };

/* A number such as a port must not be taken out of every text. */
static void add_word(struct texts *words, struct evidence *ev, struct span word)
{
	const char *text = word.len > 1 && !span_only(word, "0123456789")
				   ? arena_text(&ev->arena, word)
				   : NULL;

	if (text && !texts_have(words, text))
		LIST_PUSH(&ev->arena, words, text);
}

static void add_address(struct texts *words, struct evidence *ev, const char *address)
{
	struct span host = span_of(address);

	add_word(words, ev, host);
	span_cut_last(&host, ':');
	if (span_skip(&host, "["))
		span_chop(&host, "]");
	add_word(words, ev, host);
}

/* systemd writes it without its dashes. */
static void add_boot_id(struct texts *words, struct evidence *ev, const char *id)
{
	SCOPED(buf) digits = { 0 };

	for (struct span rest = span_of(id); rest.len > 0;)
		buf_add(&digits, span_cut(&rest, '-'));
	ev->arena.failed = ev->arena.failed || digits.failed;
	add_word(words, ev, span_of(id));
	add_word(words, ev, buf_span(&digits));
}

static int by_length(const void *a, const void *b)
{
	return compare_u64(strlen(*(const char *const *)b), strlen(*(const char *const *)a));
}

/* Clears what is to be left out, and returns the names that other text may repeat, longest first.
 */
static struct texts clear_fields(struct evidence *ev)
{
	struct process_info *p = &ev->process;
	struct span name = span_of(ev->host.hostname);
	struct texts words = { 0 };

	add_word(&words, ev, name);
	add_word(&words, ev, span_cut(&name, '.'));
	add_word(&words, ev, span_of(TAKE(p->container.pod_name)));
	add_word(&words, ev, span_of(json_text(p->env, "HOSTNAME")));
	VEC_EACH(fd, &p->fds) {
		add_address(&words, ev, TAKE(fd->local));
		add_address(&words, ev, TAKE(fd->remote));
	}
	VEC_EACH(wait, &ev->waits)
		if (wait->kind >= WAIT_SOCKET_EMPTY)
			add_address(&words, ev, TAKE(wait->object));
	add_word(&words, ev, span_of(TAKE(ev->host.machine_id)));
	add_boot_id(&words, ev, TAKE(ev->host.boot_id));
	ev->host.hostname = ev->capture.reason = NULL;
	p->argv = (struct texts){ 0 };
	p->env = NULL;
	ev->kernel_log.len = ev->attachments.len = ev->findings.len = 0;
	ev->exception.has_message = false;
	ev->capture.core = CORE_IS_ABSENT;
	VEC_SORT(&words, by_length);
	return words;
}

static bool is_word_at(struct span text, size_t at, const char *word)
{
	const size_t end = at + strlen(word);

	return span_starts(span_from(text, at), word) && (at == 0 || !isalnum(text.data[at - 1])) &&
	       (end == text.len || !isalnum(text.data[end]));
}

static bool scrub_string(json_t *string, const struct texts *words)
{
	const struct span text = span_of(json_string_value(string));
	SCOPED(buf) clean = { 0 };

	for (size_t at = 0; at < text.len;) {
		size_t len = 0;
		VEC_EACH(word, words)
			if (len == 0 && text.data[at] == (uint8_t) * *word &&
			    is_word_at(text, at, *word))
				len = strlen(*word);
		buf_add(&clean, len > 0 ? span_of(MARK) : span_slice(text, at, 1));
		at += MAX(len, 1);
	}
	return !clean.failed && json_string_set_nocheck(string, buf_text(&clean)) == 0;
}

/* Some tables, such as the mappings by their names, have paths for keys. */
static bool scrub_paths(json_t *object, const struct texts *words)
{
	json_auto_t *members = json_is_object(object) ? json_copy(object) : json_object();
	const char *key = NULL;
	json_t *member = NULL;

	json_object_foreach(members, key, member) {
		if (!strchr(key, '/'))
			continue;
		json_auto_t *clean = json_string_nocheck(key);
		if (!clean || !scrub_string(clean, words) || json_object_del(object, key) != 0 ||
		    json_object_set_nocheck(object, json_string_value(clean), member) != 0)
			return false;
	}
	return members != NULL;
}

/* Frames and modules are the program's own text, and name the files of the binaries part. */
// NOLINTNEXTLINE(misc-no-recursion): its depth is limited
static bool scrub(json_t *value, const struct texts *words, unsigned depth)
{
	const char *key = NULL;
	json_t *member = NULL;
	bool fine = depth < DEPTH_MAX && (!json_is_string(value) || scrub_string(value, words)) &&
		    scrub_paths(value, words);

	JSON_EACH(item, value)
		fine = fine && scrub(item, words, depth + 1);
	json_object_foreach(value, key, member)
		if (!text_equal(key, "frames") && !text_equal(key, "modules") &&
		    !text_equal(key, "kind"))
			fine = fine && scrub(member, words, depth + 1);
	return fine;
}

static bool redact_evidence(struct evidence *ev, struct buf *out, struct err *e)
{
	const struct texts words = clear_fields(ev);
	uint8_t id[BUNDLE_ID_LEN / 2];
	SCOPED(buf) hex = { 0 };
	json_auto_t *json = NULL;

	randombytes_buf(id, sizeof id);
	text_hex(&hex, SPAN_OF_ARRAY(id));
	ev->id = evidence_text(ev, buf_text(&hex));
	evidence_add_gap(
		ev,
		(struct gap){ .name = "redaction",
			      .why = "host names, arguments, environment, addresses, memory and "
				     "the kernel's files were left out of this copy" });
	if (!ev->id || ev->arena.failed || !shape_write(&evidence_shape, ev, &json) ||
	    !scrub(json, &words, 0))
		return err_memory(e);
	json_format(out, json, JSON_COMPACT);
	return buf_check(out, e);
}

static bool write_triage(struct bundle_writer *w, struct reading *r, const struct redaction *how,
			 struct span evidence, struct err *e)
{
	SCOPED(buf) spans = { 0 };

	return reading_triage_file(r, SPANS_NAME, SPANS_SIZE_MAX, &spans, e) &&
	       bundle_begin_part(w, PART_TRIAGE, how->readers, e) &&
	       part_add_bytes(&w->part, EVIDENCE_NAME, evidence, e) &&
	       (spans.len == 0 || part_add_bytes(&w->part, SPANS_NAME, buf_span(&spans), e)) &&
	       bundle_end_part(w, e);
}

bool redact_write(struct reading *r, const struct redaction *how, struct sink sink, struct err *e)
{
	SCOPED(evidence) whole = { 0 };
	SCOPED(evidence) redacted = { 0 };
	SCOPED(buf) text = { 0 };
	SCOPED(bundle_writer) w = { 0 };

	if (!reading_evidence(r, &whole, e) || !redact_evidence(&whole, &text, e) ||
	    !evidence_parse(buf_span(&text), &redacted, e))
		return false;
	struct label label = evidence_label(&redacted);
	label.redacts = reading_id(r);
	label.escrow = how->escrow;
	bundle_writer_begin(&w, sink, clock_ns(CLOCK_REALTIME));
	if ((how->keeps[PART_BINARIES] &&
	     !bundle_copy_part(&w, &r->parts[PART_BINARIES], how->readers, e)) ||
	    (how->keeps[PART_TRIAGE] && !write_triage(&w, r, how, buf_span(&text), e)))
		return false;
	*e = w.reader_failure;
	return e->code == 0 && bundle_finish(&w, label, how->signer, e);
}
