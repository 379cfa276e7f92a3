#include "collector/host/install.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "base/sys/command.h"
#include "base/sys/draft.h"
#include "collector/audit.h"
#include "collector/config/config.h"
#include "collector/config/host_keys.h"
#include "collector/host/coredump_socket.h"
#include "collector/store/reserve.h"
#include "collector/store/state.h"

#define SOCKET_UNIT "inquest-listen.socket"

static bool is_ours(const struct kernel_settings *s)
{
	struct path program;
	SCOPED(strings) words = { 0 };

	return strcmp(s->pattern.text, SOCKET_PATTERN) == 0 ||
	       pattern_split(span_of(s->pattern.text), &program, &words);
}

bool install_check_program(const char *path, struct err *e)
{
	struct stat st;

	if (access(path, X_OK) != 0)
		return err_errno(e, "the kernel cannot run %s", path);
	for (struct path at = path_format("%s", path); strlen(at.text) > 1;
	     at = path_folder(at.text))
		if (stat(at.text, &st) != 0 || st.st_uid != 0 ||
		    (st.st_mode & (S_IWGRP | S_IWOTH) && !(st.st_mode & S_ISVTX) &&
		     (st.st_mode & S_IWOTH || st.st_gid != 0)))
			return err_set(e, ERR_USAGE,
				       "others can change %s, and the kernel would run %s as root; "
				       "'make install' it first",
				       at.text, path);
	return true;
}

bool install_check_selinux(struct err *e)
{
	struct kernel_settings now;
	uint64_t enforces = 0;

	if (!io_read_number(AT_FDCWD, "/sys/fs/selinux/enforce", &enforces) || enforces == 0 ||
	    !kernel_settings_read(&now, ERR_IGNORED) || now.pattern.text[0] != '|')
		return true;
	return err_set(e, EACCES,
		       "SELinux is enforcing, and its policy may confine a handler that the kernel "
		       "starts; run 'inquest doctor --test', and then look for denials with "
		       "'ausearch -m avc -c inquest'");
}

static bool write_readers(const struct home *h, const struct recipients *readers, struct err *e)
{
	const struct path path = home_file(h, CONFIG_NAME);
	SCOPED(buf) before = { 0 };
	SCOPED(buf) after = { 0 };
	SCOPED(config) trial = { 0 };
	struct stat st = { .st_mode = 0644 };

	if (!home_read_guarded(path.text, CONFIG_MAX, &before, e) && e->code != ENOENT)
		return false;
	stat(path.text, &st);
	config_replace_readers(&after, buf_span(&before), readers);
	return buf_check(&after, e) && config_parse(&trial, buf_span(&after), path.text, e) &&
	       home_create(h, e) &&
	       draft_save(path.text, buf_span(&after), st.st_mode & 0777, DRAFT_REPLACE, e);
}

/* Makes the keys and the store now, so that the first crash finds them ready. */
static bool prepare_home(const struct home *h, const struct recipients *readers, text_printer *tell,
			 struct err *e)
{
	SCOPED(config) config = { 0 };
	SCOPED(recipients) own = { 0 };
	SCOPED(signer) signer = { 0 };
	SCOPED(store) store = { 0 };
	SCOPED(inventory) bundles = { 0 };
	bool was_made = false;

	if ((readers->len > 0 && !write_readers(h, readers, e)) || !config_load(&config, h, e))
		return false;
	const size_t named = config_get(&config, SET_FULL)->keys.len +
			     config_get(&config, SET_TRIAGE)->keys.len +
			     config_get(&config, SET_ESCROW)->keys.len;
	if ((named == 0 && !host_identity_ensure(h, &own, &was_made, e)) ||
	    !host_signer(h, &signer, e) || !store_create(&store, h->store.text, &config, e))
		return false;
	state_save_config(&store, &config);
	reserve_enable(&store);
	if (store_list(&store, &bundles, ERR_IGNORED))
		reserve_refill(&store, &config, &bundles);
	if (readers->len > 0)
		tell("wrote the default %s to %s", readers->len > 1 ? "readers" : "reader",
		     home_file(h, CONFIG_NAME).text);
	if (named == 0)
		tell("no reader is named, so bundles are encrypted to %s%s; keep that "
		     "key off this host, and run 'inquest install -r %s'",
		     home_file(h, IDENTITY_NAME).text, was_made ? ", which we made" : "",
		     own.items[0].text);
	return true;
}

static bool check_root(const char *command, struct err *e)
{
	return geteuid() == 0 ||
	       err_set(e, EPERM,
		       "only root may change the kernel's crash handler; run 'sudo inquest %s'",
		       command);
}

static bool choose_pattern(enum crash_route route, const char *program, const struct home *h,
			   struct path *out, struct err *e)
{
	if (route == BY_PIPE)
		return install_check_program(program, e) && pattern_format(program, h, out, e);
	*out = path_format(SOCKET_PATTERN);
	return coredump_socket_check_kernel(e);
}

/* This comes before the kernel is told of the socket, so that no crash finds it missing. */
static void start_listener(const struct home *h, text_printer *tell)
{
	SCOPED(buf) output = { 0 };
	const bool is_units_home = !h->config_is_chosen && !h->store_is_chosen;

	if (coredump_socket_state() == LISTENER_THERE)
		return;
	if (is_units_home && access("/run/systemd/system", F_OK) == 0 &&
	    command_run("systemctl enable --now " SOCKET_UNIT, &(struct strings){ 0 }, MIB,
			deadline_in(MINUTE), &output, ERR_IGNORED))
		tell("enabled " SOCKET_UNIT);
	else
		tell("nothing listens yet, and crashes are lost until 'inquest listen' runs");
}

bool install_handler(const struct home *h, const struct recipients *readers, enum crash_route route,
		     enum install_term term, text_printer *tell, struct err *e)
{
	struct home fixed = *h;
	struct kernel_settings before, ours;
	struct path program;
	struct err doubt;

	fixed.config = path_absolute(h->config.text);
	fixed.store = path_absolute(h->store.text);
	if (!check_root("install", e) || !io_read_link(AT_FDCWD, "/proc/self/exe", &program, e) ||
	    !choose_pattern(route, program.text, &fixed, &ours.pattern, e) ||
	    !kernel_settings_read(&before, e) || !prepare_home(&fixed, readers, tell, e))
		return false;
	if (route == BY_SOCKET)
		start_listener(h, tell);
	const struct kernel_settings was = is_ours(&before) ? boot_settings_replaced() : before;
	ours.pipe_limit = MAX(before.pipe_limit, PIPE_LIMIT_WANTED);
	/* The sysctl file is written first, since it records the settings that we replace. */
	if (!boot_settings_save(&ours, &was, term, e) || !kernel_settings_write(&ours, e)) {
		ignore_result(kernel_settings_write(&before, ERR_IGNORED));
		if (!is_ours(&before))
			ignore_result(boot_settings_remove(ERR_IGNORED));
		return false;
	}
	audit_record("install", NULL, program.text, "%s", ours.pattern.text);
	tell("crashes now go to %s, in place of '%s'; 'inquest doctor --test' tries it",
	     fixed.store.text, was.pattern.text);
	if (term == UNTIL_UNINSTALL && !boot_settings_check(&doubt))
		tell("%s", doubt.text);
	if (!install_check_selinux(&doubt))
		tell("%s", doubt.text);
	return true;
}

bool uninstall_handler(text_printer *tell, struct err *e)
{
	const struct kernel_settings was = boot_settings_replaced();
	struct kernel_settings now;

	if (!check_root("uninstall", e) || !kernel_settings_read(&now, e) ||
	    (is_ours(&now) && !kernel_settings_write(&was, e)) || !boot_settings_remove(e))
		return false;
	if (!is_ours(&now)) {
		tell("inquest is not the handler, so core_pattern stays '%s'", now.pattern.text);
		return true;
	}
	audit_record("uninstall", NULL, NULL, "%s", was.pattern.text);
	tell("core_pattern is '%s' again; bundles and keys stay where they are", was.pattern.text);
	return true;
}
