/*
 * For the static program alone. It runs on hosts with another C library, whose name service modules
 * it would otherwise load, so it knows only the users and groups of /etc.
 */
#include <nss.h>

__attribute__((constructor)) static void use_files_only(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
}
