#include <unistd.h>

#include "base/sys/secret.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/config/host_keys.h"
#include "collector/store/output.h"

static bool choose_passphrase(struct secret_text *passphrase, struct err *e)
{
	SCOPED(secret_text) again = { 0 };

	if (!secret_text_reserve(passphrase, 4 * KIB, e) ||
	    !secret_text_reserve(&again, 4 * KIB, e) ||
	    !terminal_ask_secret("New passphrase: ", &passphrase->buf, e))
		return false;
	if (passphrase->buf.len == 0)
		return err_set(e, ERR_USAGE, "an empty passphrase protects nothing");
	return !terminal_is_there() ||
	       (terminal_ask_secret("The same again: ", &again.buf, e) &&
		(span_equal(buf_span(&again.buf), buf_span(&passphrase->buf)) ||
		 err_set(e, ERR_USAGE, "the two passphrases differ")));
}

static bool open_destination(const struct invocation *in, const char *path, struct output *out,
			     struct err *e)
{
	SCOPED(recipients) existing = { 0 };

	if (has_option(in, OPT_OUTPUT))
		return output_open_direct(out, path, e);
	if (host_identity_public(&in->home, &existing, ERR_IGNORED))
		return err_set(
			e, EEXIST,
			"%s exists already, and its public key is %s; for another, use -o FILE",
			path, existing.items[0].text);
	return home_create(&in->home, e) && output_open_direct(out, path, e);
}

static bool save_public(const char *private_path, const struct recipient *key, struct err *e)
{
	char line[sizeof key->text + 1];

	snprintf(line, sizeof line, "%s\n", key->text);
	return draft_save(path_format("%s" PUBLIC_SUFFIX, private_path).text, span_of(line), 0644,
			  DRAFT_NEW, e);
}

bool cmd_keygen(struct invocation *in, struct err *e)
{
	const struct path path = has_option(in, OPT_OUTPUT)
					 ? path_format("%s", option_text(in, OPT_OUTPUT))
					 : home_file(&in->home, IDENTITY_NAME);
	SCOPED(secret_text) passphrase = { 0 };
	SCOPED(secret_text) file = { 0 };
	SCOPED(output) out = { 0 };
	struct recipient public;

	if (!open_destination(in, path.text, &out, e) ||
	    (has_option(in, OPT_PASSPHRASE) && !choose_passphrase(&passphrase, e)) ||
	    !secret_text_reserve(&file, 4 * KIB, e) ||
	    !identity_make(buf_span(&passphrase.buf), &file.buf, &public, e) ||
	    !io_write(output_fd(&out), buf_span(&file.buf), e) || !output_publish(&out, e))
		return false;
	if (out.is_stream) {
		tell("its public key is %s", public.text);
		return true;
	}
	tell("wrote the private key to %s; its public key follows", path.text);
	say("%s", public.text);
	/* The public key cannot be read from a file that is itself encrypted. */
	return passphrase.buf.len == 0 || save_public(path.text, &public, e);
}
