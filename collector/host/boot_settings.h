/* The files that keep inquest the crash handler when sysctls are loaded again, as at boot. */
#pragma once

#include "collector/host/kernel_settings.h"

enum install_term { UNTIL_UNINSTALL, UNTIL_REBOOT };

/* Records `was` too, for boot_settings_replaced. */
MUST_USE bool boot_settings_save(const struct kernel_settings *ours,
				 const struct kernel_settings *was, enum install_term term,
				 struct err *e);
MUST_USE bool boot_settings_remove(struct err *e);

/* The settings that install replaced; the kernel's defaults if they are not known. */
struct kernel_settings boot_settings_replaced(void);

/* Fails, with the reason, if inquest would not be the handler after a reboot. */
MUST_USE bool boot_settings_check(struct err *e);
