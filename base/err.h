/*
 * Errors. A fallible function returns false and fills the `struct err` that it takes last.
 * Reporting never allocates. The text may quote hostile input: escape it when printing.
 */
#pragma once

#include <errno.h>

#include "base/macros.h"

/* Causes that no errno value names. A caller that must tell causes apart looks at these alone. */
enum {
	/* Each of these three has an exit status of its own. */
	ERR_USAGE = 4096, /* wrong arguments or configuration */
	ERR_NO_KEY,	  /* none of the keys opens the bundle */
	ERR_DAMAGED,	  /* the bundle is damaged, or not authentic */

	/* We gave up. An errno value, even ETIMEDOUT or EINTR, is always the system's own word. */
	ERR_DEADLINE,	 /* the time that the caller allowed for the work has run out */
	ERR_NO_ANSWER,	 /* we stopped waiting for a helper, a command or a lock */
	ERR_INTERRUPTED, /* a signal asked us to end */
	ERR_OVER_LIMIT,	 /* there is more data than the caller allowed */

	ERR_RETRY,	/* the cause has been removed, so the same call may now work */
	ERR_INCOMPLETE, /* there is a result, but it has less in it than was required */
};

struct err {
	int code; /* an errno value, or one of the above */
	char text[768];
};

PRINTF(3, 4) void err_format(struct err *e, int code, const char *format, ...);
PRINTF(2, 3) void err_format_errno(struct err *e, const char *format, ...);
PRINTF(2, 3) void err_format_prefix(struct err *e, const char *format, ...);
PRINTF(2, 3) void err_format_suffix(struct err *e, const char *format, ...);

static inline bool err_failed(void)
{
	return false;
}

/* All of these are false, and are macros so that compilers and analysers can see it. */

#define err_set(e, code, ...) (err_format(e, code, __VA_ARGS__), err_failed())
/* "TEXT: what errno says". */
#define err_errno(e, ...) (err_format_errno(e, __VA_ARGS__), err_failed())
/* Names the thing that an existing error is about: "TEXT: the error". */
#define err_about(e, ...) (err_format_prefix(e, __VA_ARGS__), err_failed())
/* Adds the next step to an existing error: "the error; TEXT". */
#define err_advise(e, ...) (err_format_suffix(e, __VA_ARGS__), err_failed())
#define err_memory(e) err_set(e, ENOMEM, "out of memory")

/* For a call whose failure changes nothing that the caller would do. */
#define ERR_IGNORED (&(struct err){ 0 })

static inline void ignore_result(bool result)
{
	(void)result;
}
