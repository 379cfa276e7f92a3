/* The client's side of age's plugin protocol (c2sp.org/age-plugin), for readers and identities. */
#pragma once

#include "bundle/age/header.h"

/* The person whom a plugin may talk to, as when a token needs a PIN or a touch. */
struct plugin_user {
	void (*tell)(const char *text);
	/* `out` has its room reserved. */
	bool (*ask)(const char *prompt, struct buf *out, struct err *e);
};

/*
 * Adds the stanzas that the recipient's plugin makes for the file key. Under root the plugin runs
 * as a user of its own, and can open no socket. It has ten seconds, and can ask nothing.
 */
MUST_USE bool plugin_wrap(struct buf *header, const struct age_key *k, const char *recipient,
			  struct err *e);

/* The plugin runs with the caller's rights. If it cannot open the file, that is ERR_NO_KEY. */
MUST_USE bool plugin_unwrap(const struct age_header *h, struct span identity,
			    struct plugin_user user, struct age_key *out, struct err *e);
