/*
 * Linked only into the static binary, which may run on a host with a different C library. It must
 * not load that host's NSS modules, so it looks users and groups up only in the files of /etc.
 */
#include <nss.h>

__attribute__((constructor)) static void use_files_only(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
}
