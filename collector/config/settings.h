/* Every setting: its name, where it may stand, its type and its default. */
#pragma once

#include "base/data/units.h"
#include "bundle/keys/recipient.h"

enum setting_id {
	SET_FULL,
	SET_TRIAGE,
	SET_ESCROW,
	SET_FAIL_CLOSED,
	SET_MAX_USE,
	SET_KEEP_FREE,
	SET_KEEP,
	SET_KEEP_MEMORY,
	SET_GROUP,
	SET_SHIP_TO,
	SET_DEDUPE,
	SET_CORE,
	SET_STAGING,
	SET_MAX_CORE,
	SET_MAX_PAUSE,
	SET_MAX_HOLD,
	SET_EARLY_RELEASE,
	SET_IGNORE_CORE_LIMIT,
	SET_HIDE_ARGUMENTS,
	SET_ATTACH,
	SET_ON_CAPTURE,
	SET_JOURNAL,
	SET_METRICS_FILE,
	SET_SAMPLE_EVERY,
	SET_HISTORY,
	SET_WHEN,
	SET_COOLDOWN,
	SET_MAX_PER_HOUR,
	SET_FOR,
	SET_FORK,
	SET_LOW_PAUSE,
	SET_PROFILE,
	SET_PROFILE_RATE,
	SET_TRACE,
	SET_PROBE,
	SET_UNIT,
	SET_EXE,
	SET_CGROUP,
	SET_UID,
	SET_CONTAINER,
	SET_NAME,
	SET_PID,
	SETTING_COUNT,
};

enum section_kind {
	IN_READERS = 1 << 0,
	IN_STORE = 1 << 1,
	IN_CAPTURE = 1 << 2,
	IN_RULE = 1 << 3,
	IN_RECORDER = 1 << 4,
	IN_WATCH = 1 << 5
};

enum value_type {
	TYPE_KEYS,
	TYPE_AMOUNT,
	TYPE_CAPACITY,
	TYPE_SIZE,
	TYPE_AGE,
	TYPE_DURATION,
	TYPE_LIMIT,
	TYPE_SWITCH,
	TYPE_CORE,
	TYPE_RELEASE,
	TYPE_COUNT,
	TYPE_RATE,
	TYPE_TRACE,
	TYPE_PATH,
	TYPE_REMOTE,
	TYPE_COMMAND,
	TYPE_GROUP,
	TYPE_USERS, /* from here on, as for keys, a repeated line adds to a list */
	TYPE_PIDS,
	TYPE_PATTERNS,
	TYPE_WORDS,
	TYPE_PATHS,
	TYPE_COMMANDS,
	TYPE_CONDITIONS
};

enum core_level { CORE_NONE, CORE_STACKS, CORE_FULL };
enum early_release { RELEASE_NEVER, RELEASE_AUTO, RELEASE_ALWAYS };

struct setting {
	const char *name;
	unsigned sections;
	enum value_type type;
	const char *fallback; /* NULL if it has no default */
};

struct value {
	bool is_set;
	struct amount amount; /* any number is in `amount.value` */
	struct strings texts; /* as given, but with user names as ids; empty for keys */
	struct recipients keys;
};

/* The values of a part of the config, or of the command line. */
struct section {
	enum section_kind kind;
	char *name;
	struct value values[SETTING_COUNT];
};

void section_release(struct section *s);

const struct setting *setting_of(enum setting_id id);

/*
 * Sets a value, or adds to a list. A key file with a relative name is looked for in `folder`,
 * if that is not NULL. Bad text is ERR_USAGE.
 */
MUST_USE bool section_set(struct section *s, enum setting_id id, const char *text,
			  const char *folder, struct err *e);
