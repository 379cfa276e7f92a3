#include "bundle/keys/identity.h"

#include <sodium.h>

#include "base/data/text.h"
#include "base/data/units.h"
#include "base/sys/secret.h"
#include "bundle/keys/encoding.h"

void identities_release(struct identities *set)
{
	secret_free(set->items);
	secret_text_release(&set->plugins);
	*set = (struct identities){ 0 };
}

/* The slot after the last key. The caller fills it, and then counts it. */
static struct identity *next_slot(struct identities *set, struct err *e)
{
	if (!set->items)
		set->items = secret_new(IDENTITIES_MAX * sizeof *set->items);
	if (!set->items)
		err_format(e, ENOMEM, "out of memory");
	else if (set->len == IDENTITIES_MAX)
		err_format(e, ERR_USAGE, "there are more than the limit of %d keys",
			   IDENTITIES_MAX);
	else
		return &set->items[set->len];
	return NULL;
}

static bool accept_x25519(struct identities *set, struct identity *key, struct err *e)
{
	uint8_t point[KEY_SIZE];
	crypto_scalarmult_base(point, key->scalar);
	return recipient_of_x25519(point, &key->public, e) && ++set->len;
}

bool identities_generate(struct identities *set, struct err *e)
{
	struct identity *key = next_slot(set, e);
	if (!key)
		return false;
	randombytes_buf(key->scalar, KEY_SIZE);
	return accept_x25519(set, key, e);
}

static bool add_plugin_identity(struct identities *set, struct span key, struct err *e)
{
	enum { PLUGINS_SIZE = 32 * KIB };
	struct buf *lines = &set->plugins.buf;

	if (!*plugin_name_of(key).text)
		return err_set(e, ERR_USAGE, "this plugin's key is cut short or mistyped");
	if (!lines->data && !secret_text_reserve(&set->plugins, PLUGINS_SIZE, e))
		return false;
	if (lines->len + key.len >= PLUGINS_SIZE)
		return err_set(e, ERR_USAGE, "the plugins' keys are over %s",
			       size_phrase(PLUGINS_SIZE).text);
	buf_add(lines, key);
	buf_add_byte(lines, '\n');
	return true;
}

static bool add_age_line(struct identities *set, struct span line, struct err *e)
{
	if (span_starts(line, PLUGIN_IDENTITY_PREFIX))
		return add_plugin_identity(set, span_word(&line), e);
	struct identity *key = next_slot(set, e);
	if (!key)
		return false;
	if (recipient_is_literal(line) && !span_starts(line, IDENTITY_PREFIX))
		return err_set(e, ERR_USAGE, "this is a public key; give its private key instead");
	if (span_starts(line, IDENTITY_PREFIX "PQ-"))
		return err_set(e, ERR_USAGE, "post-quantum keys are not supported");
	if (!bech32_decode(span_word(&line), IDENTITY_PREFIX, key->scalar))
		return err_set(e, ERR_USAGE, "this is not a whole " IDENTITY_PREFIX "1 key");
	return accept_x25519(set, key, e);
}

static struct span ssh_string(struct cursor *c)
{
	return cursor_take(c, cursor_be(c, 4));
}

/* The layout is that of OpenSSH's PROTOCOL.key. */
static bool add_openssh(struct identities *set, struct span blob, struct recipient *locked,
			struct err *e)
{
	struct cursor c = { .rest = blob };
	const struct span magic = span_string(cursor_take(&c, sizeof "openssh-key-v1"));
	const struct span cipher = ssh_string(&c);
	ssh_string(&c); /* how the passphrase is stretched */
	ssh_string(&c);
	const uint64_t count = cursor_be(&c, 4);
	const struct span wire = ssh_string(&c);
	struct cursor private = cursor_at(ssh_string(&c), 8); /* after two check numbers */
	if (c.overrun || !span_is(magic, "openssh-key-v1") || count != 1)
		return err_set(e, ERR_USAGE, "the OpenSSH key is damaged");

	const struct span type = ssh_string(&(struct cursor){ .rest = wire });
	if (!span_is(type, "ssh-ed25519"))
		return err_set(e, ERR_USAGE, "%.*s keys are not supported, only ssh-ed25519",
			       SPAN_ARG_SHORT(type));
	struct identity *key = next_slot(set, e);
	if (!key || !recipient_of_ssh(wire, &key->public, e))
		return false;
	if (!span_is(cipher, "none")) {
		*locked = key->public;
		return err_set(e, EKEYREJECTED, "the SSH key is protected by a passphrase");
	}
	cursor_take(&private, wire.len);
	const struct span secret = ssh_string(&private);
	if (secret.len != crypto_sign_SECRETKEYBYTES)
		return err_set(e, ERR_USAGE, "the OpenSSH key is damaged");
	crypto_sign_ed25519_sk_to_curve25519(key->scalar, secret.data);
	return ++set->len;
}

static bool add_pem(struct identities *set, struct span text, struct recipient *locked,
		    struct err *e)
{
	SCOPED(secret_text) blob = { 0 };
	if (!secret_text_reserve(&blob, text.len, e))
		return false;
	if (pem_decode(text, "OPENSSH PRIVATE KEY", &blob.buf))
		return add_openssh(set, buf_span(&blob.buf), locked, e);
	span_skip(&text, "-----BEGIN ");
	const struct span label = span_slice(span_cut(&text, '-'), 0, 40);
	if (span_is(label, "OPENSSH PRIVATE KEY"))
		return err_set(e, ERR_USAGE, "the OpenSSH key is damaged");
	return err_set(e, ERR_USAGE, "a %.*s is not supported, only age and ssh-ed25519 keys",
		       SPAN_ARG(label));
}

bool identities_add_file(struct identities *set, struct span file, struct recipient *locked,
			 struct err *e)
{
	SCOPED(secret_text) text = { 0 };
	if (!secret_text_reserve(&text, 2 * file.len, e))
		return false;
	text_normalize_file(&text.buf, file);
	if (!buf_check(&text.buf, e))
		return false;
	struct span rest = buf_span(&text.buf);
	if (span_starts(span_trim(rest), "-----BEGIN "))
		return add_pem(set, span_trim(rest), locked, e);

	unsigned number = 0;
	struct span line = key_file_line(&rest, &number);
	if (line.len == 0)
		return err_set(e, ERR_USAGE, "it holds no key");
	for (; line.len > 0; line = key_file_line(&rest, &number))
		if (!add_age_line(set, line, e))
			return err_about(e, "line %u", number);
	return true;
}

void identity_format(struct buf *out, const struct identity *key, uint64_t created_ns)
{
	buf_printf(out, "# created: %.19sZ\n# public key: %s\n", moment_phrase(created_ns).text,
		   key->public.text);
	bech32_encode(out, IDENTITY_PREFIX, key->scalar);
	buf_add_byte(out, '\n');
}
