#include "bundle/keys/minisign.h"

#include <sodium.h>

#include "base/data/text.h"
#include "base/sys/secret.h"
#include "bundle/keys/encoding.h"

/* No signature covers this line, so only minisign's default text is accepted. */
#define UNTRUSTED_LINE "untrusted comment: signature from minisign secret key\n"
#define TRUSTED_PREFIX "trusted comment: "

/* These structs hold only bytes, laid out as in minisign's files, so base64 decodes into them. */
struct signer_secret {
	uint8_t algorithm[2], kdf[2], checksum_algorithm[2];
	uint8_t kdf_parameters[48];
	uint8_t id[8], key[crypto_sign_SECRETKEYBYTES], checksum[32];
};

struct public_key {
	uint8_t algorithm[2], id[8], key[crypto_sign_PUBLICKEYBYTES];
};

struct signature {
	uint8_t algorithm[2], id[8], value[crypto_sign_BYTES];
};

void signer_release(struct signer *s)
{
	secret_free(s->secret);
	*s = (struct signer){ 0 };
}

static bool derive_public(struct signer *s, struct err *e)
{
	struct public_key public = { .algorithm = { 'E', 'd' } };
	memcpy(public.id, s->secret->id, sizeof public.id);
	crypto_sign_ed25519_sk_to_pk(public.key, s->secret->key);
	SCOPED(buf) text = { 0 };
	base64_encode(&text, SPAN(&public, sizeof public), BASE64_PADDED);
	span_copy(buf_span(&text), s->public_key, sizeof s->public_key);
	return buf_check(&text, e);
}

bool signer_generate(struct signer *s, struct err *e)
{
	s->secret = secret_new(sizeof *s->secret);
	if (!s->secret)
		return err_memory(e);
	*s->secret = (struct signer_secret){ .algorithm = { 'E', 'd' },
					     .checksum_algorithm = { 'B', '2' } };
	uint8_t public[crypto_sign_PUBLICKEYBYTES];
	crypto_sign_keypair(public, s->secret->key);
	randombytes_buf(s->secret->id, sizeof s->secret->id);
	return derive_public(s, e);
}

/* A seed that does not match its public half would make signatures that never verify. */
static bool is_consistent(const struct signer_secret *secret)
{
	uint8_t public[crypto_sign_PUBLICKEYBYTES];
	uint8_t key[crypto_sign_SECRETKEYBYTES];
	crypto_sign_seed_keypair(public, key, secret->key);
	const bool same = sodium_memcmp(key, secret->key, sizeof key) == 0;
	sodium_memzero(key, sizeof key);
	return same;
}

bool signer_parse(struct signer *s, struct span file, struct err *e)
{
	SCOPED(secret_text) text = { 0 };
	s->secret = secret_new(sizeof *s->secret);
	if (!s->secret || !secret_text_reserve(&text, 2 * file.len, e))
		return err_memory(e);
	text_normalize_file(&text.buf, file);
	struct span rest = buf_span(&text.buf);
	unsigned number = 0;
	if (!base64_decode_exact(key_file_line(&rest, &number), BASE64_PADDED, (uint8_t *)s->secret,
				 sizeof *s->secret) ||
	    !span_is(SPAN_OF_ARRAY(s->secret->algorithm), "Ed"))
		return err_set(e, ERR_USAGE, "it is not a minisign secret key");
	if (!span_is_zero(SPAN_OF_ARRAY(s->secret->kdf)))
		return err_set(e, ERR_USAGE, "it has a password; remove that with minisign -C -W");
	if (!is_consistent(s->secret))
		return err_set(e, ERR_USAGE, "the key is damaged");
	return derive_public(s, e);
}

static void add_line(struct buf *out, struct span bytes)
{
	base64_encode(out, bytes, BASE64_PADDED);
	buf_add_byte(out, '\n');
}

void signer_format_secret(struct buf *out, const struct signer *s)
{
	buf_add_text(out, "untrusted comment: inquest signing key\n");
	add_line(out, SPAN(s->secret, sizeof *s->secret));
}

void signer_format_public(struct buf *out, const struct signer *s)
{
	buf_printf(out, "untrusted comment: inquest public key\n%s\n", s->public_key);
}

void minisign_sign(struct buf *out, const struct signer *s, struct span message, const char *name)
{
	uint8_t digest[crypto_generichash_BYTES_MAX];
	struct signature signature = { .algorithm = { 'E', 'D' } };
	memcpy(signature.id, s->secret->id, sizeof signature.id);
	crypto_generichash(digest, sizeof digest, message.data, message.len, NULL, 0);
	crypto_sign_detached(signature.value, NULL, digest, sizeof digest, s->secret->key);

	SCOPED(buf) covered = { 0 };
	buf_add(&covered, SPAN_OF_ARRAY(signature.value));
	buf_printf(&covered, "file:%s\thashed", name);
	if (covered.failed) {
		out->failed = true;
		return;
	}
	uint8_t global[crypto_sign_BYTES];
	crypto_sign_detached(global, NULL, covered.data, covered.len, s->secret->key);

	buf_add_text(out, UNTRUSTED_LINE);
	add_line(out, SPAN(&signature, sizeof signature));
	buf_printf(out, TRUSTED_PREFIX "%s\n", buf_text(&covered) + sizeof signature.value);
	add_line(out, SPAN_OF_ARRAY(global));
}

static bool parse_public(struct span text, struct public_key *out)
{
	return base64_decode_exact(text, BASE64_PADDED, (uint8_t *)out, sizeof *out) &&
	       span_is(SPAN_OF_ARRAY(out->algorithm), "Ed");
}

bool minisign_verify(const char *public_key, struct span message, struct span signature,
		     struct err *e)
{
	struct public_key public;
	if (!parse_public(span_of(public_key), &public))
		return err_set(e, ERR_DAMAGED, "its signer is not a minisign key");

	struct signature parsed;
	uint8_t global[crypto_sign_BYTES];
	struct span rest = signature;
	const bool framed = span_skip(&rest, UNTRUSTED_LINE) && span_chop(&rest, "\n");
	const struct span first = span_cut(&rest, '\n');
	struct span comment = span_cut(&rest, '\n');
	if (!framed || !span_skip(&comment, TRUSTED_PREFIX) ||
	    !base64_decode_exact(first, BASE64_PADDED, (uint8_t *)&parsed, sizeof parsed) ||
	    !base64_decode_exact(rest, BASE64_PADDED, global, sizeof global) ||
	    !span_is(SPAN_OF_ARRAY(parsed.algorithm), "ED"))
		return err_set(e, ERR_DAMAGED, "its signature file is malformed");

	uint8_t digest[crypto_generichash_BYTES_MAX];
	crypto_generichash(digest, sizeof digest, message.data, message.len, NULL, 0);
	SCOPED(buf) covered = { 0 };
	buf_add(&covered, SPAN_OF_ARRAY(parsed.value));
	buf_add(&covered, comment);
	if (!buf_check(&covered, e))
		return false;
	if (memcmp(parsed.id, public.id, sizeof public.id) != 0 ||
	    crypto_sign_verify_detached(parsed.value, digest, sizeof digest, public.key) != 0 ||
	    crypto_sign_verify_detached(global, covered.data, covered.len, public.key) != 0)
		return err_set(e, ERR_DAMAGED, "its signature does not match");
	return true;
}

bool minisign_add_public_keys(struct strings *keys, struct span file, struct err *e)
{
	SCOPED(buf) text = { 0 };
	text_normalize_file(&text, file);
	struct span rest = buf_span(&text);
	unsigned number = 0;
	for (struct span line; (line = key_file_line(&rest, &number)).len > 0;) {
		const struct span word = span_word(&line);
		struct public_key public;
		if (!parse_public(word, &public))
			return err_set(e, ERR_USAGE,
				       "line %u: this is not a public signing key, "
				       "which is 56 characters that start with RW",
				       number);
		if (!strings_add(keys, word, e))
			return false;
	}
	return buf_check(&text, e);
}
