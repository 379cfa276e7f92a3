#include "bundle/keys/recipient.h"

#include <sodium.h>

#include "base/data/text.h"
#include "bundle/keys/encoding.h"

void recipients_release(struct recipients *r)
{
	VEC_RELEASE(r);
}

static bool finish(struct recipient *key, const struct buf *text, struct recipient *out,
		   struct err *e)
{
	span_copy(buf_span(text), key->text, sizeof key->text);
	*out = *key;
	return buf_check(text, e);
}

bool recipient_of_x25519(const uint8_t point[KEY_SIZE], struct recipient *out, struct err *e)
{
	struct recipient key = { .type = KEY_X25519 };
	SCOPED(buf) text = { 0 };
	memcpy(key.point, point, KEY_SIZE);
	bech32_encode(&text, "age", point);
	return finish(&key, &text, out, e);
}

bool recipient_of_ssh(struct span wire, struct recipient *out, struct err *e)
{
	struct recipient key = { .type = KEY_SSH_ED25519 };
	struct cursor c = { .rest = wire };
	const struct span type = cursor_take(&c, cursor_be(&c, 4));
	const struct span point = cursor_take(&c, cursor_be(&c, 4));
	if (wire.len != SSH_WIRE_SIZE || !span_is(type, "ssh-ed25519") || point.len != KEY_SIZE ||
	    crypto_sign_ed25519_pk_to_curve25519(key.point, point.data) != 0)
		return err_set(e, ERR_USAGE, "the ssh-ed25519 key is cut short or mistyped");
	memcpy(key.ssh_wire, wire.data, SSH_WIRE_SIZE);
	SCOPED(buf) text = { 0 };
	buf_add_text(&text, "ssh-ed25519 ");
	base64_encode(&text, wire, BASE64_PADDED);
	return finish(&key, &text, out, e);
}

static bool is_ssh_type(struct span word)
{
	return span_starts(word, "ssh-") || span_starts(word, "ecdsa-") || span_starts(word, "sk-");
}

static bool is_age_key(struct span word)
{
	return span_starts(word, "age1") || span_starts(word, "AGE1");
}

bool key_is_private(struct span text)
{
	return span_has(text, "AGE-SECRET-KEY-") || span_has(text, PLUGIN_IDENTITY_PREFIX) ||
	       span_has(text, "PRIVATE KEY");
}

bool recipient_is_literal(struct span text)
{
	const struct span first = span_word(&text);
	if (is_age_key(first))
		return !span_has(first, ".") && !span_has(first, "/");
	return key_is_private(first) ||
	       (is_ssh_type(first) && span_starts(span_word(&text), "AAAA"));
}

const struct recipient *recipients_find(const struct recipients *r, const char *text)
{
	VEC_EACH(key, r)
		if (strcmp(key->text, text) == 0)
			return key;
	return NULL;
}

bool recipients_have(const struct recipients *r, const char *text)
{
	return recipients_find(r, text) != NULL;
}

bool recipients_add(struct recipients *r, const struct recipient *key, struct err *e)
{
	if (recipients_have(r, key->text))
		return true;
	if (r->len >= RECIPIENTS_MAX)
		return err_set(e, ERR_USAGE, "there are more than the limit of %d readers",
			       RECIPIENTS_MAX);
	return VEC_PUSH(r, e, *key);
}

bool recipients_add_all(struct recipients *r, const struct recipients *more, struct err *e)
{
	VEC_EACH(key, more)
		if (!recipients_add(r, key, e))
			return false;
	return true;
}

static bool parse_age(struct span word, struct recipient *out, struct err *e)
{
	uint8_t point[KEY_SIZE];
	uint8_t product[KEY_SIZE];
	if (word.len >= sizeof out->text)
		return err_set(
			e, ERR_USAGE,
			"a key of over %zu characters, as a post-quantum one is, is not supported",
			sizeof out->text - 1);
	if (*plugin_name_of(word).text) {
		*out = (struct recipient){ KEY_PLUGIN };
		return span_copy(word, out->text, sizeof out->text);
	}
	/* A point of low order is refused now, not when a crash is waiting for it. */
	if (!bech32_decode(word, "age", point) || crypto_scalarmult(product, point, point) != 0)
		return err_set(e, ERR_USAGE, "the age key '%.*s' is cut short or mistyped",
			       SPAN_ARG_SHORT(word));
	return recipient_of_x25519(point, out, e);
}

static bool parse_ssh(struct span type, struct span data, struct recipient *out, struct err *e)
{
	if (!span_is(type, "ssh-ed25519"))
		return err_set(e, ERR_USAGE,
			       "%.*s keys are not supported; use an ssh-ed25519 or an age1 key",
			       SPAN_ARG_SHORT(type));
	uint8_t wire[SSH_WIRE_SIZE];
	const bool decoded = base64_decode_exact(data, BASE64_PADDED, wire, sizeof wire);
	return recipient_of_ssh(SPAN(wire, decoded ? sizeof wire : 0), out, e);
}

/* Passes over the options of an authorized_keys line, in which quotes may hold spaces. */
static struct span skip_options(struct span line)
{
	bool quoted = false;
	size_t n = 0;
	for (; n < line.len && (quoted || (line.data[n] != ' ' && line.data[n] != '\t')); n++) {
		if (line.data[n] == '"')
			quoted = !quoted;
		else if (line.data[n] == '\\')
			n++;
	}
	return span_from(line, n);
}

/*
 * "cat *.pub" joins two keys if a file lacks its last newline. A key in a comment is no second key.
 */
static bool has_two_keys(struct span line)
{
	enum { KEY_TEXT_MIN = 62 };
	size_t keys = 0;

	for (; line.len >= KEY_TEXT_MIN; line = span_from(line, 1)) {
		if (keys > 0 && (span_starts(line, " #") || span_starts(line, " ;")))
			break;
		keys += span_starts(line, "ssh-ed25519 AAAA") ||
			(span_starts(line, "age1") &&
			 span_only(span_slice(line, 4, KEY_TEXT_MIN - 4),
				   "023456789acdefghjklmnpqrstuvwxyz"));
	}
	return keys > 1;
}

static bool set_name(struct recipient *key, struct span comment)
{
	comment = span_trim(comment);
	while (span_skip(&comment, "#") || span_skip(&comment, ";"))
		continue;
	span_copy(span_trim(comment), key->name, sizeof key->name);
	return true;
}

static bool parse_line(struct span line, struct recipient *out, struct err *e)
{
	if (key_is_private(line))
		return err_set(e, ERR_USAGE, "this is a private key; give its public key instead");
	struct span rest = line;
	struct span word = span_word(&rest);
	if (has_two_keys(line))
		return err_set(e, ERR_USAGE, "there are two keys; give each its own line, or -r");
	if (is_age_key(word))
		return parse_age(word, out, e) && set_name(out, rest);
	if (!is_ssh_type(word)) {
		rest = skip_options(span_trim(line));
		word = span_word(&rest);
	}
	if (!is_ssh_type(word))
		return err_set(e, ERR_USAGE, "a key starts with age1 or ssh-ed25519");
	return parse_ssh(word, span_word(&rest), out, e) && set_name(out, rest);
}

bool recipients_add_line(struct recipients *r, struct span line, struct err *e)
{
	struct recipient key;
	return parse_line(line, &key, e) && recipients_add(r, &key, e);
}

/* `before` is all that precedes the line in its file. */
static bool add_named(struct recipients *r, struct span line, struct span before, struct err *e)
{
	struct recipient key;

	if (!parse_line(line, &key, e))
		return false;
	span_cut_last(&before, '\n');
	const struct span above = span_trim(span_cut_last(&before, '\n'));
	/* A key that is commented out is nobody's name. */
	if (!*key.name && span_starts(above, "#") && !span_has(above, "age1") &&
	    !span_has(above, " AAAA"))
		set_name(&key, above);
	return recipients_add(r, &key, e);
}

bool recipients_add_file(struct recipients *r, struct span file, struct err *e)
{
	SCOPED(buf) text = { 0 };
	text_normalize_file(&text, file);
	if (!buf_check(&text, e))
		return false;
	struct span rest = buf_span(&text);
	unsigned number = 0;
	struct span line = key_file_line(&rest, &number);
	if (line.len == 0)
		return err_set(e, ERR_USAGE, "it holds no key");
	for (; line.len > 0; line = key_file_line(&rest, &number))
		if (!add_named(r, line, SPAN(text.data, (size_t)(line.data - text.data)), e))
			return err_about(e, "line %u", number);
	return true;
}
