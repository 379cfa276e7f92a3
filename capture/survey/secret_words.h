/* The words by which an argument shows that it holds a secret. */
#pragma once

#include "base/data/span.h"

/* How surely a name is that of a secret. */
enum secret_rank {
	RANK_NONE,
	RANK_HINT,     /* it has such a word in it: "session-store" */
	RANK_SECRET,   /* it ends in one: "masterauth" */
	RANK_PASSWORD, /* it ends in one that means nothing else: "db.password" */
};

/* What a name says that its value is. A user may be followed by ":PASSWORD". */
enum value_hint { VALUE_ANY, VALUE_PATH, VALUE_NUMBER, VALUE_CHOICE, VALUE_USER };

struct secret_name {
	enum secret_rank rank;
	enum value_hint value;
	bool is_switch; /* it seems to take no value: "--no-password" */
	bool is_plural;
};

struct secret_name secret_name_of(struct span name);
/* Whether the value is plainly not the secret itself, as in "--key-file=/etc/tls.key". */
bool secret_name_allows(const struct secret_name *name, struct span value);

/* Whether the word is a credential that its issuer has made recognisable. */
bool secret_is_token(struct span word);
/* Whether the word is one that precedes the credentials in an Authorization header. */
bool secret_is_scheme(struct span word);
/* Whether the word is the second key of a pair, as in {"name": "TOKEN", "value": "x"}. */
bool secret_is_value_key(struct span word);
/* Whether the URL that goes on in `rest` is a webhook's, or an escaped one with a password. */
bool secret_is_in_url(struct span word, struct span rest);

/* The flag for a password, in a program that does not call it one. NULL if it has none. */
const struct password_flag *password_flag_of(struct span program);
/* If `word` begins with that flag, which may be NULL, returns its length; otherwise 0. */
size_t password_flag_length(const struct password_flag *flag, struct span word);
