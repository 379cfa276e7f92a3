#include "collector/remote/ship.h"

#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/config/config.h"

struct tally {
	json_t *shipped;
	bool is_quiet;
};

static void report(void *context, const char *path, uint64_t size)
{
	const struct tally *c = context;
	json_t *entry = json_append_object(c->shipped);

	json_put_text(entry, "path", path);
	json_put_count(entry, "size_bytes", size);
	if (!c->is_quiet)
		say_path(path);
}

bool cmd_ship(struct invocation *in, struct err *e)
{
	SCOPED(config) config = { 0 };
	json_auto_t *shipped = json_array();
	struct tally tally = { shipped, has_option(in, OPT_JSON) };
	struct remote remote;

	if (!has_option(in, OPT_TO) && !config_load(&config, &in->home, e))
		return false;
	const struct strings *to = has_option(in, OPT_TO)
					   ? &in->values[OPT_TO]
					   : &config_get(&config, SET_SHIP_TO)->texts;
	if (to->len == 0)
		return err_set(e, ERR_USAGE, "name an rclone remote with --to, or as ship-to in %s",
			       home_file(&in->home, CONFIG_NAME).text);
	if (!remote_locate(&remote, &in->home, to->items[0], e))
		return false;
	const bool fine = ship_store(&(struct shipping){ &in->home, &remote, tell, report, &tally,
							 progress_bar_open(&in->bar) },
				     e);
	if (tally.is_quiet)
		say_json(shipped);
	else if (fine && json_array_size(shipped) == 0 && terminal_is_there())
		tell("there is nothing new to ship");
	return fine;
}
