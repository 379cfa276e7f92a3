/* Registering with the kernel as its crash handler, and undoing that. */
#pragma once

#include "base/data/text.h"
#include "bundle/keys/recipient.h"
#include "collector/config/home.h"
#include "collector/host/boot_settings.h"

/* Root must not run a program that others can replace. */
MUST_USE bool install_check_program(const char *path, struct err *e);
/* Fails, with advice, if SELinux decides what the present handler may do. */
MUST_USE bool install_check_selinux(struct err *e);

enum crash_route { BY_PIPE, BY_SOCKET };

/* Both are idempotent, and report each change through `tell`. `readers` may be empty. */
MUST_USE bool install_handler(const struct home *h, const struct recipients *readers,
			      enum crash_route route, enum install_term term, text_printer *tell,
			      struct err *e);
MUST_USE bool uninstall_handler(text_printer *tell, struct err *e);
