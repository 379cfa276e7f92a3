#include "analyst/keyring.h"

#include "analyst/age_program.h"
#include "bundle/age/file.h"
#include "collector/config/config.h"

#define PASSPHRASE_MAX (4 * KIB)

void keyring_release(struct keyring *k)
{
	identities_release(&k->open);
	VEC_EACH(key, &k->locked) {
		free(key->path);
		buf_release(&key->sealed);
	}
	VEC_RELEASE(&k->locked);
}

static bool load_file(struct keyring *k, const char *path, struct err *e)
{
	SCOPED(secret_text) text = { 0 };
	struct locked_key locked = { 0 };
	if (key_is_private(span_of(path)))
		return err_set(e, ERR_USAGE,
			       "-i takes a file, not the key itself; pipe the key to '-i -'");
	if (!secret_text_reserve(&text, 4 * KEY_TEXT_MAX, e) ||
	    !home_read_guarded(path, KEY_TEXT_MAX, &text.buf, e))
		return false;
	const bool is_sealed = age_file_is(buf_span(&text.buf));
	if (!is_sealed && identities_add_file(&k->open, buf_span(&text.buf), &locked.public, e))
		return true;
	if (!is_sealed && e->code != EKEYREJECTED)
		return err_about(e, "%s", path);
	if (!VEC_PUSH(&k->locked, e, locked))
		return false;
	struct locked_key *key = VEC_LAST(&k->locked);
	if (is_sealed)
		buf_add(&key->sealed, buf_span(&text.buf));
	key->path = strdup(path);
	return (key->path || err_memory(e)) && buf_check(&key->sealed, e);
}

bool keyring_load(struct keyring *k, const struct home *h, const struct strings *files,
		  struct err *e)
{
	k->home = h;
	VEC_EACH(file, files)
		if (!load_file(k, *file, e)) {
			e->code = e->code == ENOENT ? ERR_USAGE : e->code;
			return false;
		}
	if (files->len > 0)
		return true;
	if (!h->config_is_chosen && geteuid() != 0 &&
	    access(SYSTEM_CONFIG "/" IDENTITY_NAME, R_OK) == 0)
		ignore_result(load_file(k, SYSTEM_CONFIG "/" IDENTITY_NAME, ERR_IGNORED));
	return load_file(k, home_file(h, IDENTITY_NAME).text, e) || e->code == ENOENT;
}

static bool unseal(struct keyring *k, struct locked_key *key, struct err *e)
{
	SCOPED(secret_text) passphrase = { 0 };
	SCOPED(secret_text) text = { 0 };
	SCOPED(buf) sealed = TAKE(key->sealed);
	struct recipient unused;
	if (!secret_text_reserve(&passphrase, PASSPHRASE_MAX, e) ||
	    !secret_text_reserve(&text, 4 * KEY_TEXT_MAX, e) ||
	    !k->user.ask(path_format("Passphrase for %s: ", key->path).text, &passphrase.buf, e))
		return false;
	if (age_file_open(buf_span(&sealed),
			  &(struct age_opener){ .passphrase = buf_span(&passphrase.buf) },
			  &text.buf, e))
		return identities_add_file(&k->open, buf_span(&text.buf), &unused, e) ||
		       err_about(e, "%s", key->path);
	if (e->code == ERR_NO_KEY)
		return err_set(e, ERR_NO_KEY,
			       passphrase.buf.len > 0 ? "that is not the passphrase of %s"
						      : "no passphrase was given for %s",
			       key->path);
	e->code = ERR_USAGE; /* it is the key that is damaged, not the bundle */
	return err_about(e, "%s", key->path);
}

static bool unlock(void *context, const struct age_header *header, struct age_key *out,
		   struct err *e)
{
	struct keyring *k = context;
	const struct age_opener opener = { .identities = &k->open };
	bool opened = age_unwrap(header, &opener, out, e);
	VEC_EACH(key, &k->locked)
		if (!opened && e->code == ERR_NO_KEY && key->sealed.len > 0)
			opened = unseal(k, key, e) && age_unwrap(header, &opener, out, e);
	for (struct span rest = buf_span(&k->open.plugins.buf);
	     !opened && e->code == ERR_NO_KEY && rest.len > 0;)
		opened = plugin_unwrap(header, span_cut(&rest, '\n'), k->user, out, e);
	return opened;
}

bool keyring_is_empty(const struct keyring *k)
{
	return k->open.len + k->open.plugins.buf.len + k->locked.len == 0;
}

struct unlocker keyring_unlocker(struct keyring *k)
{
	return (struct unlocker){ unlock, k };
}

bool keyring_may_open(const struct keyring *k, const struct bundle *b, enum part_id id)
{
	SCOPED(sealed_part) sealed = { 0 };
	SCOPED(age_key) key = { 0 };

	return k->locked.len + k->open.plugins.buf.len > 0 ||
	       (bundle_sealed_part(b, id, &sealed, ERR_IGNORED) &&
		age_unwrap(&sealed.header, &(struct age_opener){ .identities = &k->open }, &key,
			   ERR_IGNORED));
}

static bool name_readers(const struct keyring *k, const struct texts *readers, struct err *e)
{
	enum { NAMED_MAX = 5 };
	SCOPED(buf) names = { 0 };
	SCOPED(config) config = { 0 };

	ignore_result(config_load(&config, k->home, ERR_IGNORED));
	for (size_t i = 0; i < MIN(readers->len, NAMED_MAX); i++) {
		buf_add_text(&names, i > 0 ? ", " : "");
		config_describe_reader(&names, &config, text_or(readers->items[i], "?"));
	}
	if (readers->len > NAMED_MAX)
		buf_printf(&names, " and %zu more that 'inquest verify' lists",
			   readers->len - NAMED_MAX);
	return err_advise(e, "it can be read by %s%s", buf_text(&names),
			  keyring_is_empty(k) ? "; name a private key with -i" : "");
}

bool keyring_open_part(struct keyring *k, const struct bundle *b, enum part_id id, struct part *out,
		       struct err *e)
{
	if (bundle_open_part(b, id, keyring_unlocker(k), out, e))
		return true;
	if (e->code != ERR_NO_KEY)
		return false;
	const struct texts *readers = &bundle_part_entry(b, id)->readers;
	VEC_EACH(key, &k->locked)
		VEC_EACH(reader, readers)
			if (*key->public.text && text_equal(*reader, key->public.text))
				return age_program_open_part(key->path, b, id, out, e) ||
				       err_about(e, "the %s part", part_name(id));
	return name_readers(k, readers, e);
}
