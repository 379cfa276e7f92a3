#include "collector/host/boot_settings.h"

#include "base/data/units.h"
#include "base/sys/clock.h"
#include "base/sys/command.h"
#include "base/sys/draft.h"

/* The name sorts last, so that the file overrides any other handler's. */
#define FILE_NAME "zz-inquest.conf"
#define LASTING_FILE "/etc/sysctl.d/" FILE_NAME
#define RUNTIME_FILE "/run/sysctl.d/" FILE_NAME
#define APPORT_DROP_IN "/etc/systemd/system/apport.service.d/" FILE_NAME
#define WAS_PATTERN "# replaced core_pattern ="
#define WAS_LIMIT "# replaced core_pipe_limit ="

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool save_file(const char *path, struct span content, struct err *e)
{
	return io_make_folders(path_folder(path).text, 0755, e) &&
	       draft_save(path, content, 0644, DRAFT_REPLACE, e);
}

/* On a read-only file system, even the unlink of a missing file is refused. */
static bool remove_file(const char *path, struct err *e)
{
	return !exists(path) || unlink(path) == 0 || err_errno(e, "cannot delete %s", path);
}

/* Ubuntu 22.04 has an init script, of which systemd makes apport.service. */
static bool has_apport(void)
{
	return exists("/etc/init.d/apport") || exists("/lib/systemd/system/apport.service");
}

static void reload_units(void)
{
	SCOPED(buf) output = { 0 };

	ignore_result(command_run("systemctl daemon-reload", &(struct strings){ 0 }, MIB,
				  deadline_in(MINUTE), &output, ERR_IGNORED));
}

static bool override_apport(struct err *e)
{
	static const char drop_in[] =
		"# Written by 'inquest install', since apport sets core_pattern as it starts and "
		"stops.\n"
		"[Service]\n"
		"ExecStartPost=-/lib/systemd/systemd-sysctl " LASTING_FILE "\n"
		"ExecStopPost=-/lib/systemd/systemd-sysctl " LASTING_FILE "\n";

	if (!save_file(APPORT_DROP_IN, span_of(drop_in), e))
		return false;
	reload_units();
	return true;
}

static bool remove_lasting_files(struct err *e)
{
	if (exists(APPORT_DROP_IN)) {
		if (!remove_file(APPORT_DROP_IN, e))
			return false;
		rmdir(path_folder(APPORT_DROP_IN).text);
		reload_units();
	}
	return remove_file(LASTING_FILE, e);
}

bool boot_settings_save(const struct kernel_settings *ours, const struct kernel_settings *was,
			enum install_term term, struct err *e)
{
	SCOPED(buf) file = { 0 };

	buf_printf(
		&file,
		"# Written by 'inquest install'. 'inquest uninstall' puts these back:\n" WAS_PATTERN
		" %s\n" WAS_LIMIT " %lu\n"
		"kernel.core_pattern = %s\nkernel.core_pipe_limit = %lu\n",
		was->pattern.text, was->pipe_limit, ours->pattern.text, ours->pipe_limit);
	if (!buf_check(&file, e))
		return false;
	if (term == UNTIL_REBOOT)
		return save_file(RUNTIME_FILE, buf_span(&file), e) && remove_lasting_files(e);
	if (!save_file(LASTING_FILE, buf_span(&file), e))
		return e->code == EROFS ? err_advise(e, "--until-reboot needs no file there")
					: false;
	return remove_file(RUNTIME_FILE, e) && (!has_apport() || override_apport(e));
}

bool boot_settings_remove(struct err *e)
{
	return remove_file(RUNTIME_FILE, e) && remove_lasting_files(e);
}

struct kernel_settings boot_settings_replaced(void)
{
	const char *path = exists(RUNTIME_FILE) ? RUNTIME_FILE : LASTING_FILE;
	struct kernel_settings was = { { "core" }, 0 };
	SCOPED(buf) file = { 0 };

	if (io_read_file(AT_FDCWD, path, 64 * KIB, &file, ERR_IGNORED) &&
	    span_to_u64(span_field(buf_span(&file), WAS_LIMIT), 10, &was.pipe_limit))
		span_copy(span_field(buf_span(&file), WAS_PATTERN), was.pattern.text,
			  sizeof was.pattern.text);
	return was;
}

static bool sets_pattern(const char *path)
{
	SCOPED(buf) file = { 0 };

	ignore_result(io_read_file(AT_FDCWD, path, MIB, &file, ERR_IGNORED));
	for (struct span rest = buf_span(&file); rest.len > 0;) {
		struct span line = span_trim(span_cut(&rest, '\n'));
		span_skip(&line, "-");
		if (span_starts(line, "kernel.core_pattern") ||
		    span_starts(line, "kernel/core_pattern"))
			return true;
	}
	return false;
}

static struct path find_later_setting(void)
{
	static const char *const folders[] = { "/etc/sysctl.d", "/run/sysctl.d",
					       "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d" };

	ARRAY_EACH(folder, folders) {
		SCOPED(strings) names = { 0 };
		ignore_result(io_list(AT_FDCWD, *folder, 4096, &names, ERR_IGNORED));
		VEC_EACH(name, &names)
			if (strcmp(*name, FILE_NAME) > 0 && span_ends(span_of(*name), ".conf") &&
			    sets_pattern(path_format("%s/%s", *folder, *name).text))
				return path_format("%s/%s", *folder, *name);
	}
	return path_format("%s", sets_pattern("/etc/sysctl.conf") ? "/etc/sysctl.conf" : "");
}

bool boot_settings_check(struct err *e)
{
	const struct path later = find_later_setting();

	if (exists(RUNTIME_FILE))
		return err_set(e, ENOENT, "inquest was installed only until the next reboot");
	if (!sets_pattern(LASTING_FILE))
		return err_set(e, ENOENT,
			       "nothing registers inquest at boot; 'inquest install' does");
	if (*later.text)
		return err_set(e, EEXIST,
			       "%s sets core_pattern too, and is read after our file; delete that "
			       "line",
			       later.text);
	return !has_apport() || exists(APPORT_DROP_IN) ||
	       err_set(e, EEXIST,
		       "apport sets core_pattern when it starts; run 'inquest install' again");
}
