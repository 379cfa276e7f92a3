/* The audit trail in the system log. No call waits long, since the logger may be what crashed. */
#pragma once

#include <sys/types.h>

#include "base/data/units.h"
#include "base/data/vec.h"

/* The user who logged in, behind any sudo; the real uid if that is not known. */
uid_t audit_login_uid(void);
/* The user who ran us as root through sudo; else 0. */
uid_t audit_sudo_uid(void);

struct person {
	char text[160];
};

/* The login user as "name@host (uid N)". This may query the user database. */
struct person audit_person(void);

/* `bundle` is an id or a prefix of one. All text is escaped, so none can forge a field or line. */
PRINTF(4, 5)
void audit_record(const char *action, const char *bundle, const char *path,
		  const char *detail_format, ...);

bool audit_has_journal(void);
/* Each field is NAME=VALUE. Values are escaped, so none can begin another field. */
void audit_to_journal(const struct strings *fields);

/* Writes a line to the kernel's log, for the crash handler, which has no terminal. */
PRINTF(1, 2) void audit_to_kernel(const char *format, ...);
