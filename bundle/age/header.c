#include "bundle/age/header.h"

#include <sodium.h>

#include "bundle/keys/encoding.h"

enum { BODY_COLUMNS = 64 };

void age_header_release(struct age_header *h)
{
	VEC_RELEASE(&h->stanzas);
}

static bool take_line(struct span *rest, struct span *line)
{
	const size_t before = rest->len;
	*line = span_cut(rest, '\n');
	return line->len < before;
}

static bool arguments_are_valid(struct span line)
{
	for (size_t i = 0; i < line.len; i++)
		if (line.data[i] < ' ' || line.data[i] > '~')
			return false;
	return line.len > 0 && !span_starts(line, " ") && !span_ends(line, " ") &&
	       !span_has(line, "  ");
}

/* A body is full lines, and then one that is shorter, even empty. */
static bool take_body(struct span *rest, struct span *body)
{
	const struct span start = *rest;
	SCOPED(buf) scratch = { 0 };
	struct span line;
	do {
		buf_truncate(&scratch, 0);
		if (!take_line(rest, &line) || line.len > BODY_COLUMNS ||
		    !base64_decode(line, BASE64_BARE, &scratch))
			return false;
	} while (line.len == BODY_COLUMNS);
	*body = span_slice(start, 0, start.len - rest->len - 1);
	return true;
}

bool age_stanza_take(struct span *rest, struct age_stanza *out)
{
	struct span line;

	if (!take_line(rest, &line) || !arguments_are_valid(line) || !take_body(rest, &out->body))
		return false;
	out->type = span_cut(&line, ' ');
	out->arguments = line;
	return true;
}

bool age_header_parse(struct span file, struct age_header *out, struct err *e)
{
	SCOPED(age_header) h = { 0 };
	file = span_slice(file, 0, AGE_HEADER_MAX);
	struct span rest = file;
	struct span line;
	if (!span_skip(&rest, AGE_MAGIC))
		return err_set(e, ERR_DAMAGED, "it is not an age v1 file");
	while (span_skip(&rest, "-> ")) {
		struct age_stanza stanza = { 0 };
		if (!age_stanza_take(&rest, &stanza))
			return err_set(e, ERR_DAMAGED, "its age header has a malformed stanza");
		if (!VEC_PUSH(&h.stanzas, e, stanza))
			return false;
	}
	h.covered = span_slice(file, 0, file.len - rest.len + strlen("---"));
	if (h.stanzas.len == 0 || !take_line(&rest, &line) || !span_skip(&line, "--- ") ||
	    !base64_decode_exact(line, BASE64_BARE, h.mac, sizeof h.mac))
		return err_set(e, ERR_DAMAGED, "its age header does not end properly");
	h.text = span_slice(file, 0, file.len - rest.len);
	*out = TAKE(h);
	return true;
}

bool age_header_check_mac(const struct age_header *h, const struct age_key *k, struct err *e)
{
	uint8_t mac[AGE_KEY_SIZE];
	age_mac(mac, k, h->covered);
	return h->is_fragment || crypto_verify_32(mac, h->mac) == 0 ||
	       err_set(e, ERR_DAMAGED, "the MAC of its age header does not match");
}

void age_header_finish(struct buf *header, const struct age_key *k)
{
	uint8_t mac[AGE_KEY_SIZE];
	buf_add_text(header, "---");
	age_mac(mac, k, buf_span(header));
	buf_add_byte(header, ' ');
	base64_encode(header, SPAN_OF_ARRAY(mac), BASE64_BARE);
	buf_add_byte(header, '\n');
}
