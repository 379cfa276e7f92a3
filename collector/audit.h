/* The trail in the system log. Nothing here waits, since the logger may be what has crashed. */
#pragma once

#include <sys/types.h>

#include "base/data/units.h"

/* Who logged in, behind any sudo; the real uid if that is not known. */
uid_t audit_login_uid(void);
/* Who has become root by sudo to run us; else 0. */
uid_t audit_sudo_uid(void);

struct person {
	char text[160];
};

/* "name@host (uid N)", of that login. It may ask the user database. */
struct person audit_person(void);

/* `bundle` is an id, or the start of one. Any text may be passed: it cannot forge a field or line.
 */
PRINTF(4, 5)
void audit_record(const char *action, const char *bundle, const char *path,
		  const char *detail_format, ...);

/* For the crash handler, which has no terminal. */
PRINTF(1, 2) void audit_to_kernel(const char *format, ...);
