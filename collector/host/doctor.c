#include "collector/host/doctor.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys/command.h"
#include "base/sys/draft.h"
#include "base/sys/linux.h"
#include "bundle/age/plugin.h"
#include "bundle/label.h"
#include "collector/config/host_keys.h"
#include "collector/config/policy.h"
#include "collector/host/boot_settings.h"
#include "collector/host/coredump_socket.h"
#include "collector/host/install.h"
#include "collector/host/self_test.h"
#include "collector/store/objects.h"
#include "collector/store/space.h"
#include "collector/store/spool.h"

#define STORE_LOW (64 * MIB)
// clang-format off
ENUM_SHAPE(check_status, [CHECK_OK] = "ok", [CHECK_WARN] = "warn", [CHECK_FAIL] = "fail");
static STRUCT_SHAPE(check,
	FIELD_AS(check, name, "check"), ENUM_FIELD(check, status, check_status), FIELD(check, text));
const struct shape checks_shape = { SHAPE_LIST, .item = &check_shape };
// clang-format on

struct checkup {
	struct arena *arena;
	struct checks checks;
	struct home home; /* the one that the handler uses */
	struct config config;
	bool has_failed;
};

PRINTF(4, 5)
static void conclude(struct checkup *x, const char *check, enum check_status status,
		     const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	LIST_PUSH(x->arena, &x->checks,
		  (struct check){ check, status, arena_text(x->arena, span_of(text)) });
	x->has_failed = x->has_failed || status == CHECK_FAIL;
}

static void adopt_handlers_home(struct checkup *x, struct strings *words)
{
	struct crash_args n;

	if (!strings_add(words, span_of("P=1"), ERR_IGNORED) ||
	    !crash_args_parse(words, &n, ERR_IGNORED))
		return;
	x->home = (struct home){ path_format("%s", n.home ? n.home : SYSTEM_CONFIG),
				 path_format(SYSTEM_STORE), true, true };
	if (n.store || n.home)
		x->home.store = n.store ? path_format("%s", n.store) : home_file(&x->home, "store");
}

static void check_socket(struct checkup *x)
{
	const enum listener_state state = coredump_socket_state();
	struct err e;

	if (!coredump_socket_check_kernel(&e))
		conclude(x, "handler", CHECK_FAIL, "%s", e.text);
	else if (state == LISTENER_THERE)
		conclude(x, "handler", CHECK_OK, "the kernel connects to " COREDUMP_SOCKET);
	else if (state == LISTENER_UNKNOWN)
		conclude(x, "handler", CHECK_WARN, "only root can check " COREDUMP_SOCKET);
	else
		conclude(x, "handler", CHECK_FAIL,
			 "nothing listens at " COREDUMP_SOCKET ", so crashes are lost; run "
			 "'systemctl enable --now inquest-listen.socket', or 'inquest listen'");
}

/* Returns whether the pattern is ours. */
static bool check_pattern(struct checkup *x, const char *pattern)
{
	struct path program;
	SCOPED(strings) words = { 0 };
	struct err e;

	if (strcmp(pattern, SOCKET_PATTERN) == 0) {
		check_socket(x);
		return true;
	}
	if (!pattern_split(span_of(pattern), &program, &words)) {
		conclude(x, "handler", CHECK_FAIL,
			 "core_pattern is '%s', so crashes do not reach inquest; run 'inquest "
			 "install' as root",
			 pattern);
		return false;
	}
	adopt_handlers_home(x, &words);
	if (install_check_program(program.text, &e))
		conclude(x, "handler", CHECK_OK, "the kernel runs %s", program.text);
	else
		conclude(x, "handler", e.code == ERR_USAGE ? CHECK_WARN : CHECK_FAIL, "%s", e.text);
	return true;
}

static void check_handler(struct checkup *x)
{
	struct kernel_settings now;
	struct err e;

	if (!kernel_settings_read(&now, &e)) {
		conclude(x, "handler", CHECK_FAIL, "%s", e.text);
		return;
	}
	if (!check_pattern(x, now.pattern.text))
		return;
	if (now.pipe_limit >= PIPE_LIMIT_WANTED)
		conclude(x, "pipe-limit", CHECK_OK, "%lu processes can crash at once",
			 now.pipe_limit);
	else
		conclude(x, "pipe-limit", CHECK_WARN,
			 "core_pipe_limit is %lu, so %s; run 'inquest install' again",
			 now.pipe_limit,
			 now.pipe_limit == 0 ? "a small process may be gone before it is examined"
					     : "a storm of crashes would lose some");
}

static void check_boot(struct checkup *x)
{
	struct err e;

	if (boot_settings_check(&e))
		conclude(x, "reboot", CHECK_OK, "the setting will outlast a reboot");
	else
		conclude(x, "reboot", CHECK_WARN, "%s", e.text);
}

static void check_readers(struct checkup *x)
{
	const struct path identity = home_file(&x->home, IDENTITY_NAME);
	SCOPED(policy) policy = { .config = &x->config };
	SCOPED(recipients) own = { 0 };
	struct err e;

	const bool has_own = host_identity_public(&x->home, &own, &e);
	ignore_result(policy_choose(&policy, &(struct process_info){ 0 }, ERR_IGNORED));
	if (policy.triage.len == 0 && !has_own && e.code != EACCES)
		conclude(x, "readers", CHECK_FAIL,
			 "no reader is named, so only labels would be kept; run 'inquest install "
			 "-r KEY'");
	else if (policy.triage.len == 0 ||
		 (has_own && recipients_have(&policy.triage, own.items[0].text)))
		conclude(x, "readers", CHECK_WARN,
			 "%s opens this host's bundles, and lies on this host; name its public key "
			 "with 'inquest install -r', and move it elsewhere",
			 identity.text);
	else if (policy.full.len == 0)
		conclude(x, "readers", CHECK_WARN,
			 "only triage readers are named, so no core is kept; add a full one");
	else
		conclude(x, "readers", CHECK_OK,
			 "%zu can read everything and %zu all but memory, unless a rule says "
			 "otherwise",
			 policy.full.len, policy.triage.len - policy.full.len);
}

static void check_signer(struct checkup *x)
{
	SCOPED(signer) signer = { 0 };
	struct err e;

	if (host_signer_read(&x->home, &signer, &e))
		conclude(x, "signing", CHECK_OK, "bundles are signed by %s", signer.public_key);
	else if (e.code == ENOENT)
		conclude(x, "signing", CHECK_OK, "a key will be made on first use");
	else
		conclude(x, "signing", CHECK_WARN, "%s", e.text);
}

static void check_store(struct checkup *x)
{
	SCOPED(store) store = { 0 };
	SCOPED(draft) trial = { 0 };
	SCOPED(inventory) bundles = { 0 };
	struct err e;

	if (!store_open(&store, x->home.store.text, &e) || !store_list(&store, &bundles, &e) ||
	    !draft_open(&trial, store.dir, 0600, &e)) {
		if (e.code == ENOENT)
			conclude(x, "store", CHECK_OK, "%s will be made on first use",
				 x->home.store.text);
		else
			conclude(x, "store", e.code == EACCES ? CHECK_WARN : CHECK_FAIL, "%s: %s",
				 x->home.store.text,
				 e.code == EACCES ? "only root can check it" : e.text);
		return;
	}
	const struct store_space space = space_of(&store, &x->config);
	const uint64_t used = store_used_bytes(&store, &bundles);
	const uint64_t room =
		MIN(space.max_use, subtract_capped(add_capped(space.free, used), space.keep_free));
	if (space_is_exhausted(&store, &x->config))
		conclude(x, "store", CHECK_FAIL,
			 "the disk of %s has %s free, and keep-free is %s, so only small bundles "
			 "can be kept",
			 store.path.text, size_phrase(space.free).text,
			 size_phrase(space.keep_free).text);
	else if (room < MIB)
		conclude(x, "store", CHECK_FAIL,
			 "%s has no room within max-use = %s and keep-free = %s, so only labels "
			 "would be kept",
			 store.path.text, size_phrase(space.max_use).text,
			 size_phrase(space.keep_free).text);
	else
		conclude(x, "store", room < STORE_LOW ? CHECK_WARN : CHECK_OK,
			 "%s holds %s, and can hold %s", store.path.text, size_phrase(used).text,
			 size_phrase(room).text);
}

static void check_spool(struct checkup *x)
{
	SCOPED(store) spool = { 0 };
	SCOPED(inventory) waiting = { 0 };

	if (spool_open(&spool, &x->home, ERR_IGNORED) &&
	    store_list(&spool, &waiting, ERR_IGNORED) && waiting.len > 0)
		conclude(x, "spool", CHECK_WARN,
			 "%zu %s in %s, which a reboot empties; mend the store, and run 'inquest "
			 "prune'",
			 waiting.len, waiting.len == 1 ? "bundle waits" : "bundles wait",
			 spool.path.text);
}

static bool try_plugin(const struct recipient *reader, struct err *e)
{
	SCOPED(age_key) key = { 0 };
	SCOPED(buf) stanzas = { 0 };

	return age_key_new(&key, e) && plugin_wrap(&stanzas, &key, reader->text, e);
}

/* What a valid config names, and this host lacks. */
static void check_section(struct checkup *x, const struct section *s)
{
	struct path real;
	struct err e;

	for (enum setting_id id = SET_FULL; id <= SET_ESCROW; id++)
		VEC_EACH(reader, &s->values[id].keys)
			if (reader->type == KEY_PLUGIN && !try_plugin(reader, &e))
				conclude(x, "readers", CHECK_FAIL, "%s would be left out: %s",
					 reader->text, e.text);
	for (enum setting_id id = SET_ATTACH; id <= SET_ON_CAPTURE; id++)
		VEC_EACH(line, &s->values[id].texts)
			if (!command_check(*line, &e))
				conclude(x, "config", CHECK_WARN, "%s: %s", setting_of(id)->name,
					 e.text);
	VEC_EACH(file, &s->values[SET_METRICS_FILE].texts)
		if (access(path_folder(*file).text, F_OK) != 0)
			conclude(x, "config", CHECK_WARN, "metrics-file: there is no folder %s",
				 path_folder(*file).text);
	VEC_EACH(exe, &s->values[SET_EXE].texts)
		if (realpath(*exe, real.text) && strcmp(*exe, real.text) != 0)
			conclude(x, "config", CHECK_WARN,
				 "[rule %s]: %s is reached by a link, and a process knows it as %s",
				 s->name, *exe, real.text);
}

static void check_kernel(struct checkup *x)
{
	uint64_t mode = 0;
	SCOPED(buf) pressure = { 0 };

	if (io_read_number(AT_FDCWD, "/proc/sys/fs/suid_dumpable", &mode) && mode == 0)
		conclude(x, "setuid", CHECK_WARN,
			 "a process that has changed its ids crashes unseen, as fs.suid_dumpable "
			 "is 0; with 2, only the default readers get its bundle");
	if (!io_read_file(AT_FDCWD, "/proc/pressure/cpu", KIB, &pressure, ERR_IGNORED))
		conclude(x, "pressure", CHECK_WARN,
			 "the kernel keeps no PSI, so bundles lack it; boot with psi=1");
}

/* With these arguments, a call that exists fails for another reason. */
static void check_calls(struct checkup *x)
{
	static const struct {
		long number;
		const char *name, *loss;
	} calls[] = {
		{ SYS_openat2, "openat2",
		  "no file is opened by its path: bundles lack debug files, and those of an import "
		  "or of an ordinary user lack libraries" },
		{ SYS_pidfd_open, "pidfd_open",
		  "--fork and --low-pause give way to the ordinary copy" },
		{ SYS_userfaultfd, "userfaultfd",
		  "a crashed process is held until it has been read" },
	};

	ARRAY_EACH(call, calls)
		if (syscall(call->number, -1L, 0L, 0L, 0L) < 0 && errno == ENOSYS)
			conclude(x, call->name, CHECK_WARN, "the kernel lacks it, so %s",
				 call->loss);
}

struct checks doctor_examine(const struct home *h, bool test, struct arena *arena)
{
	struct checkup x = { .arena = arena, .home = *h };
	struct path bundle;
	struct err e;

	check_handler(&x);
	check_boot(&x);
	if (config_load(&x.config, &x.home, &e)) {
		conclude(&x, "config", CHECK_OK, "%s is %s", home_file(&x.home, CONFIG_NAME).text,
			 access(home_file(&x.home, CONFIG_NAME).text, F_OK) == 0
				 ? "valid"
				 : "absent, so the defaults hold");
		check_section(&x, &x.config.main);
		VEC_EACH(section, &x.config.named)
			check_section(&x, section);
		check_readers(&x);
		check_store(&x);
		check_spool(&x);
	} else {
		conclude(&x, "config", CHECK_FAIL, "%s", e.text);
	}
	check_signer(&x);
	check_kernel(&x);
	check_calls(&x);
	if (!install_check_selinux(&e))
		conclude(&x, "selinux", CHECK_WARN, "%s", e.text);
	if (test && x.has_failed)
		conclude(&x, "test", CHECK_FAIL,
			 "no child was crashed, since what fails above must be mended first");
	else if (test && self_test_run(&x.home, &bundle, &e))
		conclude(&x, "test", CHECK_OK, "a child crashed, and its bundle verifies: %s",
			 bundle.text);
	else if (test)
		conclude(&x, "test", CHECK_FAIL, "%s", e.text);
	config_release(&x.config);
	return x.checks;
}
