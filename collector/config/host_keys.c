#include "collector/config/host_keys.h"

#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "base/sys/secret.h"
#include "bundle/age/file.h"

#define SIGNING_KEY "signing.key"
#define SIGNING_PUBLIC "signing.pub"
#define TRUSTED_MAX (16 * MIB)

static bool read_secret(const char *path, struct secret_text *text, struct err *e)
{
	return secret_text_reserve(text, 4 * KEY_TEXT_MAX, e) &&
	       home_read_guarded(path, KEY_TEXT_MAX, &text->buf, e);
}

/* EEXIST is success: if two processes race to make a key, the loser uses the winner's. */
static bool save_new(const struct home *h, const char *name, const struct buf *text, mode_t mode,
		     struct err *e)
{
	return buf_check(text, e) && home_create(h, e) &&
	       (draft_save(home_file(h, name).text, buf_span(text), mode, DRAFT_NEW, e) ||
		e->code == EEXIST);
}

bool host_signer_read(const struct home *h, struct signer *out, struct err *e)
{
	const struct path path = home_file(h, SIGNING_KEY);
	SCOPED(secret_text) text = { 0 };
	return read_secret(path.text, &text, e) &&
	       (signer_parse(out, buf_span(&text.buf), e) || err_about(e, "%s", path.text));
}

bool host_signer(const struct home *h, struct signer *out, struct err *e)
{
	SCOPED(signer) fresh = { 0 };
	SCOPED(secret_text) text = { 0 };
	SCOPED(buf) public = { 0 };
	const bool existed = host_signer_read(h, out, e);
	if (!existed) {
		if (e->code != ENOENT || !signer_generate(&fresh, e) ||
		    !secret_text_reserve(&text, KIB, e))
			return false;
		signer_format_secret(&text.buf, &fresh);
		if (!save_new(h, SIGNING_KEY, &text.buf, 0600, e) || !host_signer_read(h, out, e))
			return false;
	}
	const struct path path = home_file(h, SIGNING_PUBLIC);
	signer_format_public(&public, out);
	if (!public.failed && (!existed || access(path.text, F_OK) != 0))
		ignore_result(
			draft_save(path.text, buf_span(&public), 0644, DRAFT_REPLACE, ERR_IGNORED));
	return true;
}

bool host_identity_public(const struct home *h, struct recipients *out, struct err *e)
{
	const struct path path = home_file(h, IDENTITY_NAME);
	SCOPED(secret_text) text = { 0 };
	SCOPED(identities) keys = { 0 };
	struct recipient locked;
	if (!read_secret(path.text, &text, e))
		return false;
	if (age_file_is(buf_span(&text.buf))) {
		buf_truncate(&text.buf, 0);
		if (home_read_guarded(home_file(h, IDENTITY_NAME PUBLIC_SUFFIX).text, KEY_TEXT_MAX,
				      &text.buf, e) &&
		    recipients_add_file(out, buf_span(&text.buf), e))
			return true;
		e->code = ERR_USAGE;
		return err_advise(
			e, "%s has a passphrase, so name its public key with -r or in the config",
			path.text);
	}
	if (!identities_add_file(&keys, buf_span(&text.buf), &locked, e))
		return e->code == EKEYREJECTED ? recipients_add(out, &locked, e)
					       : err_about(e, "%s", path.text);
	if (keys.len == 0)
		return err_set(e, ERR_USAGE,
			       "%s is a plugin's, so name its public key with -r or in the config",
			       path.text);
	return recipients_add(out, &keys.items[0].public, e);
}

bool identity_make(struct span passphrase, struct buf *file, struct recipient *public,
		   struct err *e)
{
	SCOPED(identities) keys = { 0 };
	SCOPED(secret_text) text = { 0 };
	if (!identities_generate(&keys, e) || !secret_text_reserve(&text, KIB, e))
		return false;
	*public = keys.items[0].public;
	identity_format(passphrase.len > 0 ? &text.buf : file, &keys.items[0],
			clock_ns(CLOCK_REALTIME));
	return passphrase.len > 0 ? buf_check(&text.buf, e) &&
					    age_file_seal(file, buf_span(&text.buf), passphrase, e)
				  : buf_check(file, e);
}

bool host_identity_ensure(const struct home *h, struct recipients *out, bool *was_made,
			  struct err *e)
{
	SCOPED(secret_text) text = { 0 };
	struct recipient public;
	*was_made = false;
	if (host_identity_public(h, out, e))
		return true;
	*was_made = e->code == ENOENT && secret_text_reserve(&text, KIB, e) &&
		    identity_make((struct span){ 0 }, &text.buf, &public, e) &&
		    save_new(h, IDENTITY_NAME, &text.buf, 0600, e);
	return *was_made && host_identity_public(h, out, e);
}

static bool add_trusted(const char *path, struct strings *out, struct err *e)
{
	SCOPED(buf) text = { 0 };
	return home_read_guarded(path, TRUSTED_MAX, &text, e) &&
	       (minisign_add_public_keys(out, buf_span(&text), e) || err_about(e, "%s", path));
}

bool host_add_own_signer(const struct home *h, struct strings *out, struct err *e)
{
	SCOPED(signer) own = { 0 };

	if (host_signer_read(h, &own, ERR_IGNORED))
		return strings_add(out, span_of(own.public_key), e);
	ignore_result(add_trusted(home_file(h, SIGNING_PUBLIC).text, out, ERR_IGNORED));
	return true;
}

bool host_trusted(const struct home *h, const struct strings *files, struct strings *out,
		  struct err *e)
{
	VEC_EACH(file, files)
		if (!add_trusted(*file, out, e))
			return false;
	if (files->len == 0 && !add_trusted(home_file(h, TRUSTED_NAME).text, out, e))
		return e->code == ENOENT;
	/* A list that names nobody trusts nobody. */
	return host_add_own_signer(h, out, e) && (out->len > 0 || strings_add(out, span_of(""), e));
}
