/* The command line: every option, and reading one command's arguments. */
#pragma once

#include "base/data/units.h"
#include "base/data/vec.h"
#include "cli/progress_bar.h"
#include "collector/config/home.h"

enum option_id {
	OPT_OUTPUT,
	OPT_READER,
	OPT_TRIAGE_READER,
	OPT_CORE,
	OPT_STAGING,
	OPT_REQUIRE_CORE,
	OPT_REASON,
	OPT_INCIDENT,
	OPT_CGROUP,
	OPT_PID,
	OPT_NAME,
	OPT_WHEN,
	OPT_COUNT,
	OPT_COOLDOWN,
	OPT_MAX_PER_HOUR,
	OPT_UNIT,
	OPT_CONTAINER,
	OPT_TREE,
	OPT_ALL,
	OPT_ON_EXIT,
	OPT_TIMEOUT,
	OPT_FOR,
	OPT_FORK,
	OPT_LOW_PAUSE,
	OPT_MAX_PAUSE,
	OPT_PROFILE,
	OPT_PROFILE_RATE,
	OPT_TRACE,
	OPT_PROBE,
	OPT_EXE,
	OPT_SYSROOT,
	OPT_IDENTITY,
	OPT_TRUST,
	OPT_SALVAGE,
	OPT_DEBUG_DIR,
	OPT_FOLDED,
	OPT_NATIVE,
	OPT_DATA,
	OPT_CORE_ONLY,
	OPT_DEBUGGER,
	OPT_SCRATCH,
	OPT_PARTS,
	OPT_REDACT,
	OPT_REMOVE,
	OPT_MEMORY,
	OPT_PASSPHRASE,
	OPT_SINCE,
	OPT_UNTIL,
	OPT_NEWEST,
	OPT_LAST,
	OPT_REVERSE,
	OPT_GROUP,
	OPT_FROM,
	OPT_TO,
	OPT_DRY_RUN,
	OPT_TEST,
	OPT_SOCKET,
	OPT_UNTIL_REBOOT,
	OPT_JSON,
	OPT_STORE,
	OPT_HELP,
	OPTION_COUNT,
};

_Static_assert(OPTION_COUNT <= 64, "a set of options is a uint64_t");
#define OPTION(id) (UINT64_C(1) << OPT_##id)

struct option {
	const char *flag, *long_flag; /* either may be NULL */
	const char *value;	      /* the name of its value; NULL if it takes none */
	const char *summary;
	bool may_repeat;
};

const struct option *option_of(enum option_id id);
/* The option's long flag, or else its short one. */
const char *option_name(enum option_id id);

struct invocation {
	struct strings values[OPTION_COUNT];
	const char *command;
	struct strings operands;
	char *const *tail; /* the words that are another program's, up to a NULL */
	struct home home;
	struct progress_bar bar;
	/* What an ambiguous name could mean; listed after the error. */
	struct strings candidates;
	bool may_salvage;  /* --salvage may get past an ERR_DAMAGED, and the error should say so */
	bool has_salvaged; /* a bundle was damaged, so even success exits 4 */
	/* The bundle that was opened last, for the audit trail. */
	struct path bundle_path;
	struct phrase bundle_id;
	bool was_refused; /* for its signer */
	int exit_status;  /* if not 0, overrides the status that the outcome implies */
};

enum tail_rule {
	TAIL_NONE, /* after "--" all words are operands */
	TAIL_AFTER_DASHES,
	TAIL_AT_OPERAND, /* the tail starts at the first word that is no option */
};

void invocation_release(struct invocation *in);
/* `words` ends in NULL, and is borrowed. `allowed` is a set of OPTION(). */
MUST_USE bool invocation_parse(struct invocation *in, char *const *words, uint64_t allowed,
			       enum tail_rule tail, struct err *e);

/* If the failure is for want of a key or of trust, records the attempt on the last bundle, once. */
void invocation_audit_refusal(struct invocation *in, const struct err *e);

static inline bool has_option(const struct invocation *in, enum option_id id)
{
	return in->values[id].len > 0;
}

/* The option's first value; NULL if the option was not given. */
static inline const char *option_text(const struct invocation *in, enum option_id id)
{
	return has_option(in, id) ? in->values[id].items[0] : NULL;
}

static inline const char *operand(const struct invocation *in, size_t n)
{
	return n < in->operands.len ? in->operands.items[n] : NULL;
}
