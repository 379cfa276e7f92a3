#include "bundle/age/stanza.h"

#include <sodium.h>

#include "bundle/age/plugin.h"
#include "bundle/keys/encoding.h"

#define SCRYPT_LABEL "age-encryption.org/v1/scrypt"

enum {
	BODY_SIZE = AGE_FILE_KEY_SIZE + AGE_TAG_SIZE,
	SSH_TAG_SIZE = 4,
	SALT_SIZE = 16,
	WORK_FACTOR = 18,     /* age's default: 256 MiB and about a second */
	WORK_FACTOR_MAX = 22, /* age's own limit */
};

static const struct {
	const char *name, *label;
} key_types[] = {
	[KEY_X25519] = { "X25519", "age-encryption.org/v1/X25519" },
	[KEY_SSH_ED25519] = { "ssh-ed25519", "age-encryption.org/v1/ssh-ed25519" },
};

static const uint8_t zero_nonce[crypto_aead_chacha20poly1305_IETF_NPUBBYTES];

/* Key material on the stack, wiped on the way out. */
struct scratch {
	uint8_t bytes[AGE_KEY_SIZE];
};

static void scratch_release(struct scratch *s)
{
	sodium_memzero(s, sizeof *s);
}

/* The wrapping key, from our scalar and the other side's point; `share` is the ephemeral one. */
static bool agree(struct scratch *out, const struct recipient *to, const uint8_t *share,
		  const uint8_t *scalar, const uint8_t *point)
{
	const char *label = key_types[to->type].label;
	SCOPED(scratch) shared = { 0 };
	if (crypto_scalarmult(shared.bytes, scalar, point) != 0)
		return false;
	if (to->type == KEY_SSH_ED25519) {
		SCOPED(scratch) plain = shared;
		uint8_t tweak[AGE_KEY_SIZE];
		age_derive(tweak, (struct span){ 0 }, SPAN_OF_ARRAY(to->ssh_wire), label);
		if (crypto_scalarmult(shared.bytes, tweak, plain.bytes) != 0)
			return false;
	}
	uint8_t salt[2 * KEY_SIZE];
	memcpy(salt, share, KEY_SIZE);
	memcpy(salt + KEY_SIZE, to->point, KEY_SIZE);
	age_derive(out->bytes, SPAN_OF_ARRAY(shared.bytes), SPAN_OF_ARRAY(salt), label);
	return true;
}

static bool stretch(struct scratch *out, struct span passphrase, const uint8_t salt[SALT_SIZE],
		    uint64_t work_factor, struct err *e)
{
	uint8_t labelled[sizeof SCRYPT_LABEL - 1 + SALT_SIZE] = SCRYPT_LABEL;
	memcpy(labelled + strlen(SCRYPT_LABEL), salt, SALT_SIZE);
	return crypto_pwhash_scryptsalsa208sha256_ll(passphrase.data, passphrase.len, labelled,
						     sizeof labelled, UINT64_C(1) << work_factor, 8,
						     1, out->bytes, sizeof out->bytes) == 0 ||
	       err_memory(e);
}

static void add_argument(struct buf *header, struct span bytes)
{
	buf_add_byte(header, ' ');
	base64_encode(header, bytes, BASE64_BARE);
}

static void add_body(struct buf *header, const struct age_key *k, const struct scratch *wrapping)
{
	uint8_t body[BODY_SIZE];
	crypto_aead_chacha20poly1305_ietf_encrypt(body, NULL, k->secrets->file_key,
						  AGE_FILE_KEY_SIZE, NULL, 0, NULL, zero_nonce,
						  wrapping->bytes);
	buf_add_byte(header, '\n');
	base64_encode(header, SPAN_OF_ARRAY(body), BASE64_BARE);
	buf_add_byte(header, '\n');
}

static bool add_stanza(struct buf *header, const struct age_key *k, const struct recipient *to,
		       const struct scratch *ephemeral, struct err *e)
{
	SCOPED(scratch) wrapping = { 0 };
	uint8_t share[KEY_SIZE];
	crypto_scalarmult_base(share, ephemeral->bytes);
	if (!agree(&wrapping, to, share, ephemeral->bytes, to->point))
		return err_set(e, ERR_USAGE, "nothing can be encrypted to %s", to->text);

	buf_printf(header, "-> %s", key_types[to->type].name);
	if (to->type == KEY_SSH_ED25519) {
		uint8_t digest[crypto_hash_sha256_BYTES];
		crypto_hash_sha256(digest, to->ssh_wire, sizeof to->ssh_wire);
		add_argument(header, SPAN(digest, SSH_TAG_SIZE));
	}
	add_argument(header, SPAN_OF_ARRAY(share));
	add_body(header, k, &wrapping);
	return true;
}

static bool add_reader(struct buf *header, const struct age_key *k, const struct recipient *to,
		       struct err *e)
{
	SCOPED(scratch) ephemeral = { 0 };

	if (to->type == KEY_PLUGIN)
		return plugin_wrap(header, k, to->text, e);
	randombytes_buf(ephemeral.bytes, sizeof ephemeral.bytes);
	return add_stanza(header, k, to, &ephemeral, e);
}

bool age_wrap_available(struct buf *header, const struct age_key *k, const struct recipients *to,
			struct recipients *reached, struct err *e)
{
	if (to->len == 0)
		return err_set(e, ERR_USAGE, "there is no reader to encrypt to");
	buf_add_text(header, AGE_MAGIC);
	VEC_EACH(recipient, to)
		if (add_reader(header, k, recipient, e) ? !recipients_add(reached, recipient, e)
							: recipient->type != KEY_PLUGIN)
			return false;
	age_header_finish(header, k);
	return reached->len > 0 && buf_check(header, e) &&
	       (header->len <= AGE_HEADER_MAX ||
		err_set(e, E2BIG, "its readers need a larger age header than the format allows"));
}

bool age_wrap(struct buf *header, const struct age_key *k, const struct recipients *to,
	      struct err *e)
{
	SCOPED(recipients) reached = { 0 };

	return age_wrap_available(header, k, to, &reached, e) && reached.len == to->len;
}

bool age_wrap_derived(struct buf *header, const struct age_key *k, const uint8_t identity[KEY_SIZE],
		      struct err *e)
{
	SCOPED(scratch) ephemeral = { 0 };
	struct recipient to = { .type = KEY_X25519 };

	crypto_scalarmult_base(to.point, identity);
	age_derive(ephemeral.bytes, SPAN(identity, KEY_SIZE), (struct span){ 0 },
		   "inquest/object/ephemeral");
	buf_add_text(header, AGE_MAGIC);
	if (!add_stanza(header, k, &to, &ephemeral, e))
		return false;
	age_header_finish(header, k);
	return buf_check(header, e);
}

bool age_wrap_passphrase(struct buf *header, const struct age_key *k, struct span passphrase,
			 struct err *e)
{
	SCOPED(scratch) wrapping = { 0 };
	uint8_t salt[SALT_SIZE];
	randombytes_buf(salt, sizeof salt);
	if (!stretch(&wrapping, passphrase, salt, WORK_FACTOR, e))
		return false;
	buf_add_text(header, AGE_MAGIC "-> scrypt");
	add_argument(header, SPAN_OF_ARRAY(salt));
	buf_printf(header, " %d", WORK_FACTOR);
	add_body(header, k, &wrapping);
	age_header_finish(header, k);
	return buf_check(header, e);
}

static bool open_body(const uint8_t body[BODY_SIZE], const struct scratch *wrapping,
		      struct age_key *k)
{
	return crypto_aead_chacha20poly1305_ietf_decrypt(k->secrets->file_key, NULL, NULL, body,
							 BODY_SIZE, NULL, 0, zero_nonce,
							 wrapping->bytes) == 0;
}

static bool malformed(const struct age_stanza *s, struct err *e)
{
	return err_set(e, ERR_DAMAGED, "its age header has a malformed %.*s stanza",
		       SPAN_ARG(s->type));
}

/* These two fail on a malformed stanza, and otherwise say in *found whether it opened. */

static bool try_identity(const struct age_stanza *s, const struct identity *id, struct age_key *k,
			 bool *found, struct err *e)
{
	struct span arguments = s->arguments;
	if (id->public.type == KEY_SSH_ED25519)
		span_cut(&arguments, ' '); /* the tag is a hint; trying is cheap */
	uint8_t share[KEY_SIZE];
	uint8_t body[BODY_SIZE];
	SCOPED(scratch) wrapping = { 0 };
	if (!base64_decode_exact(arguments, BASE64_BARE, share, sizeof share) ||
	    !base64_decode_exact(s->body, BASE64_BARE, body, sizeof body) ||
	    !agree(&wrapping, &id->public, share, id->scalar, share))
		return malformed(s, e);
	*found = open_body(body, &wrapping, k);
	return true;
}

static bool try_passphrase(const struct age_stanza *s, struct span passphrase, struct age_key *k,
			   bool *found, struct err *e)
{
	struct span rest = s->arguments;
	uint8_t salt[SALT_SIZE];
	uint8_t body[BODY_SIZE];
	uint64_t work_factor = 0;
	if (!base64_decode_exact(span_cut(&rest, ' '), BASE64_BARE, salt, sizeof salt) ||
	    span_starts(rest, "0") || !span_to_u64(rest, 10, &work_factor) ||
	    work_factor > WORK_FACTOR_MAX ||
	    !base64_decode_exact(s->body, BASE64_BARE, body, sizeof body))
		return malformed(s, e);
	SCOPED(scratch) wrapping = { 0 };
	if (!stretch(&wrapping, passphrase, salt, work_factor, e))
		return false;
	*found = open_body(body, &wrapping, k);
	return true;
}

static bool try_stanza(const struct age_stanza *s, const struct age_opener *opener,
		       struct age_key *k, bool *found, struct err *e)
{
	if (span_is(s->type, "scrypt"))
		return opener->passphrase.len == 0 ||
		       try_passphrase(s, opener->passphrase, k, found, e);
	for (size_t i = 0; opener->identities && i < opener->identities->len && !*found; i++) {
		const struct identity *id = &opener->identities->items[i];
		if (span_is(s->type, key_types[id->public.type].name) &&
		    !try_identity(s, id, k, found, e))
			return false;
	}
	return true;
}

bool age_unwrap(const struct age_header *h, const struct age_opener *opener, struct age_key *out,
		struct err *e)
{
	VEC_EACH(s, &h->stanzas)
		if (span_is(s->type, "scrypt") && h->stanzas.len > 1)
			return err_set(e, ERR_DAMAGED, "its age header mixes scrypt with keys");

	SCOPED(age_key) k = { 0 };
	bool found = false;
	if (!age_key_new(&k, e))
		return false;
	for (size_t i = 0; i < h->stanzas.len && !found; i++)
		if (!try_stanza(&h->stanzas.items[i], opener, &k, &found, e))
			return false;
	if (!found)
		return err_set(e, ERR_NO_KEY, "none of the keys opens it");
	if (!age_header_check_mac(h, &k, e))
		return false;
	*out = TAKE(k);
	return true;
}
