#include "cli/reading/damage.h"

#include "cli/terminal.h"

enum { ADDRESS_RANGES_SHOWN = 16 };

/* Mappings that touch are shown as one range. */
static void tell_addresses(const struct damage *d)
{
	const struct missing_range *all = d->addresses.items;
	SCOPED(buf) line = { 0 };
	size_t i = 0;

	for (size_t shown = 0; i < d->addresses.len && shown < ADDRESS_RANGES_SHOWN; shown++, i++) {
		buf_printf(&line, "%s0x%lx", shown == 0 ? "  addresses " : ", ",
			   all[i].start.value);
		while (i + 1 < d->addresses.len && all[i + 1].start.value == all[i].end.value)
			i++;
		buf_printf(&line, "-0x%lx", all[i].end.value);
	}
	if (i < d->addresses.len)
		buf_add_text(&line, " and more in 'verify --salvage --json'");
	if (line.len > 0)
		tell_item(buf_text(&line));
}

static void tell_one(const char *heading, const struct damage *d)
{
	SCOPED(buf) line = { 0 };

	buf_add_text(&line, heading);
	if (d->file)
		buf_printf(&line, ": %s", d->file);
	else if (d->part)
		buf_printf(&line, ": the %s part", d->part);
	if (d->offset.is_known)
		buf_printf(&line, ", bytes %lu-%lu%s", d->offset.value,
			   d->offset.value + d->size_bytes.value, d->file ? "" : " of the bundle");
	if (d->why)
		buf_printf(&line, ": %s", d->why);
	tell_item(buf_text(&line));
	tell_addresses(d);
}

/* Returns whether there is any damage of that kind. */
static bool tell_all_of(const struct damages *all, enum damage_kind kind, const char *heading)
{
	bool has_any = false;

	VEC_EACH(d, all)
		if (d->kind == kind) {
			tell_one(heading, d);
			has_any = true;
		}
	return has_any;
}

void tell_damage(const struct reading *r)
{
	const struct damages *all = &r->damage.list;

	tell("%s is damaged:", r->path.text);
	tell_all_of(all, DAMAGE_FAULT, "fault");
	const bool has_losses = tell_all_of(all, DAMAGE_LOST, "lost");
	const bool has_unsigned = tell_all_of(all, DAMAGE_UNSIGNED, "unsigned");
	if (has_losses)
		tell("lost files are left out, and lost bytes of a file read as zeros");
	if (has_unsigned)
		tell("what is unsigned is authenticated only by the cipher, and by no signature: "
		     "%s",
		     bundle_has_label(&r->bundle)
			     ? "any of the bundle's readers could have written it"
			     : "anyone who knows your public key could have written it");
}
