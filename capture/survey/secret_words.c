#include "capture/survey/secret_words.h"

#include <ctype.h>

/* Each list is of words that are separated by spaces. */

#define PASSWORD_WORDS                                                               \
	"pass passwd password passphrase passcode pwd pswd psw secret token bearer " \
	"apikey api-key accesskey access-key privatekey private-key secretkey secret-key"
#define SECRET_WORDS "key auth authorization credential creds cookie jwt dsn psk hmac mnemonic"
#define HINT_WORDS "credent session signature private salt webhook"
/* These are too short to look for inside other words. */
#define SHORT_WORDS "sig pin otp totp pat sas cred identified"
/* These have one of the others in them by chance. */
#define INNOCENT_WORDS                                                                        \
	"authority authors bypass compass passenger passes passive passthrough pass-through " \
	"hotkey keyboard keycloak keydb keymap keyspace keystone keyword monkey turkey tokenizer"

#define PATH_ENDINGS "file path dir directory location socket store ring"
#define NUMBER_ENDINGS                                                                             \
	"age bits bytes count days duration expiration expiry interval len length lifetime limit " \
	"ms port seconds size timeout ttl"
#define CHOICE_ENDINGS "algorithm backend format mechanism method mode plugin provider stdin type"
#define SWITCH_BEGINNINGS "allow- ask- disable- enable- no- prompt- skip- use- with- without-"

typedef bool word_test(struct span text, struct span word);

static bool any_word(struct span text, word_test *test, const char *list)
{
	for (struct span rest = span_of(list); rest.len > 0;)
		if (test(text, span_cut(&rest, ' ')))
			return true;
	return false;
}

static bool begins(struct span text, struct span word)
{
	return span_equal(span_slice(text, 0, word.len), word);
}

static bool ends(struct span text, struct span word)
{
	return text.len >= word.len && span_equal(span_from(text, text.len - word.len), word);
}

static bool contains(struct span text, struct span word)
{
	return text.len >= word.len && memmem(text.data, text.len, word.data, word.len);
}

/* Copies the end of a name in lower case, with '-' between its words. */
static struct span normalize(struct span name, char *into, size_t size)
{
	size_t len = 0;

	name = span_from(name, subtract_capped(name.len, size));
	for (; len < name.len; len++)
		into[len] = (char)(isalnum(name.data[len]) ? tolower(name.data[len]) : '-');
	return SPAN(into, len);
}

static void blank_innocent_words(char *text, size_t len)
{
	for (struct span rest = span_of(INNOCENT_WORDS); rest.len > 0;) {
		const struct span word = span_cut(&rest, ' ');
		for (char *at; (at = memmem(text, len, word.data, word.len));)
			memset(at, 'x', word.len);
	}
	/* "author" is innocent, but "authorization" is not. */
	for (char *at = text; (at = memmem(at, len - (size_t)(at - text), "author", 6)); at++)
		if (at + 6 == text + len || at[6] != 'i')
			*at = 'x';
}

static enum secret_rank rank_of(struct span name)
{
	struct span rest = name;

	if (any_word(name, ends, PASSWORD_WORDS))
		return RANK_PASSWORD;
	if (any_word(name, ends, SECRET_WORDS " pw") ||
	    any_word(span_cut_last(&rest, '-'), span_equal, SHORT_WORDS))
		return RANK_SECRET;
	return any_word(name, contains, PASSWORD_WORDS " " SECRET_WORDS " " HINT_WORDS) ? RANK_HINT
											: RANK_NONE;
}

static enum value_hint hint_of(struct span name)
{
	if (any_word(name, ends, NUMBER_ENDINGS) || any_word(name, begins, "max- min- num-"))
		return VALUE_NUMBER;
	if (any_word(name, ends, CHOICE_ENDINGS))
		return VALUE_CHOICE;
	return any_word(name, ends, PATH_ENDINGS) ? VALUE_PATH : VALUE_ANY;
}

struct secret_name secret_name_of(struct span name)
{
	char text[4 * KIB];

	if (span_is(name, "Basic"))
		return (struct secret_name){ .rank = RANK_PASSWORD };
	if (any_word(name, span_equal, "-u --user --proxy-user"))
		return (struct secret_name){ .rank = RANK_HINT, .value = VALUE_USER };
	if (span_ends(name, ".jar")) /* in a class path */
		return (struct secret_name){ 0 };
	struct span plain = normalize(name, text, sizeof text);
	while (span_skip(&plain, "-"))
		continue;
	while (plain.len > 0 && !isalpha(plain.data[plain.len - 1]))
		plain.len--;
	if (rank_of(plain) == RANK_NONE)
		return (struct secret_name){ 0 };

	blank_innocent_words(text, MIN(name.len, sizeof text));
	struct secret_name out = { .rank = rank_of(plain),
				   .value = hint_of(plain),
				   .is_switch = any_word(plain, begins, SWITCH_BEGINNINGS) };
	out.is_plural = out.rank == RANK_HINT && out.value == VALUE_ANY && span_chop(&plain, "s") &&
			rank_of(plain) > RANK_HINT;
	return out;
}

static bool is_path(struct span value)
{
	return any_word(value, begins, "/ ./ ../ ~/ file:/") && !span_has(value, "+") &&
	       !span_has(value, "=");
}

/* It may have a unit, as in "90s" or "64M". */
static bool is_number(struct span value)
{
	return value.len > 0 && value.len <= 12 && isdigit(value.data[0]) &&
	       span_only(value, "0123456789.dhmsuKMGBik");
}

/* Whether it has no password, though it may be "UID:GID", or a URL that is masked as one. */
static bool is_user_alone(struct span value)
{
	return !span_has(value, ":") || span_only(value, "0123456789:") || span_has(value, "://");
}

bool secret_name_allows(const struct secret_name *name, struct span value)
{
	if (any_word(value, span_equal, "true false yes no on off") && name->rank != RANK_PASSWORD)
		return true;
	if (is_path(value) && any_word(value, ends, ".crt .jks .json .key .p12 .pem .pub"))
		return true;
	return name->value == VALUE_CHOICE || (name->value == VALUE_PATH && is_path(value)) ||
	       (name->value == VALUE_NUMBER && is_number(value)) ||
	       (name->value == VALUE_USER && is_user_alone(value));
}

bool secret_is_token(struct span word)
{
	return word.len >= 16 &&
	       any_word(word, begins,
			"ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- xox AKIA ASIA AIza ya29. sk- "
			"sk_ rk_ hvs. npm_ pypi- eyJ AGE-SECRET-KEY-");
}

bool secret_is_scheme(struct span word)
{
	return any_word(word, span_equal,
			"ApiKey Basic Bearer Digest NTLM Negotiate Token basic bearer token");
}

bool secret_is_value_key(struct span word)
{
	return any_word(word, span_equal, "--value -value value Value ParameterValue");
}

bool secret_is_in_url(struct span word, struct span rest)
{
	return (span_starts(rest, "%3A%2F%2F") && span_has(rest, "%40")) || /* "://" and '@' */
	       (span_is(word, "hooks.slack.com") && span_starts(rest, "/")) ||
	       (span_ends(word, ".webhook.office.com") && span_starts(rest, "/")) ||
	       (span_starts(word, "discord") && span_starts(rest, "/api/webhooks/")) ||
	       (span_is(word, "api.telegram.org") && span_starts(rest, "/bot"));
}

struct password_flag {
	const char *programs; /* how their names begin */
	const char *letters;  /* of the short flags */
	const char *switches; /* letters that may come before one of those, as in "-sSu" */
};

const struct password_flag *password_flag_of(struct span program)
{
	static const struct password_flag flags[] = {
		{ "mysql mariadb mongo sshpass 7z", "p", "BNfsv" },
		{ "login", "p", "" }, /* as in "docker login" */
		{ "redis- valkey-", "a", "" },
		{ "ldap", "w", "xLZv" },
		{ "curl", "uUb", "fgiIkLNOqsSv46" },
		{ "smbclient rpcclient", "U", "" },
		{ "sqlcmd mosquitto_ ipmitool zip unzip", "P", "" },
	};

	ARRAY_EACH(flag, flags)
		if (any_word(program, begins, flag->programs))
			return flag;
	return NULL;
}

size_t password_flag_length(const struct password_flag *flag, struct span word)
{
	size_t len = 1;

	if (!flag || !span_starts(word, "-"))
		return 0;
	while (span_only(span_slice(word, len, 1), flag->switches))
		len++;
	return span_only(span_slice(word, len, 1), flag->letters) ? len + 1 : 0;
}
