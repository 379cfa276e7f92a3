#include "collector/config/config.h"

#include <ctype.h>

#include "base/data/text.h"

static const struct section_name {
	const char *name;
	enum section_kind kind;
	bool is_named;
} section_names[] = {
	{ "readers", IN_READERS, false }, { "store", IN_STORE, false },
	{ "capture", IN_CAPTURE, false }, { "recorder", IN_RECORDER, false },
	{ "rule", IN_RULE, true },	  { "watch", IN_WATCH, true },
};

void config_release(struct config *c)
{
	section_release(&c->defaults);
	section_release(&c->main);
	VEC_EACH(section, &c->named)
		section_release(section);
	VEC_RELEASE(&c->named);
}

const struct value *config_get(const struct config *c, enum setting_id id)
{
	return c->main.values[id].is_set ? &c->main.values[id] : &c->defaults.values[id];
}

const struct value *config_get_for(const struct config *c, const struct section *s,
				   enum setting_id id)
{
	return s && s->values[id].is_set ? &s->values[id] : config_get(c, id);
}

/* A comment begins at a ';' or '#' that follows white space, outside quotes. */
static struct span without_comment(struct span line)
{
	uint8_t quote = 0;
	for (size_t i = 0; i < line.len; i++) {
		const uint8_t byte = line.data[i];
		const uint8_t before = i > 0 ? line.data[i - 1] : ' ';
		const bool follows_space = before == ' ' || before == '\t';
		if (!quote && (byte == ';' || byte == '#') && (follows_space || before == ']'))
			return span_trim(span_slice(line, 0, i));
		if (byte == quote)
			quote = 0;
		else if (!quote && (byte == '"' || byte == '\'') &&
			 (follows_space || before == '='))
			quote = memchr(line.data + i + 1, byte, line.len - i - 1) ? byte : 0;
	}
	return span_trim(line);
}

static struct span unquoted(struct span text)
{
	text = span_trim(text);
	const bool is_quoted =
		text.len >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
		memchr(text.data + 1, text.data[0], text.len - 1) == text.data + text.len - 1;
	return is_quoted ? span_slice(text, 1, text.len - 2) : text;
}

/* In lower case, with '-' for '_'. */
static struct phrase keyword(struct span text)
{
	struct phrase word;
	span_copy(span_trim(text), word.text, sizeof word.text);
	for (char *at = word.text; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return word;
}

static struct span cut_key(struct span *line)
{
	struct span rest = *line;
	const bool uses_colon = span_has(span_cut(&rest, '='), ":");
	return span_cut(line, uses_colon ? ':' : '=');
}

struct parser {
	struct config *config;
	struct path folder;
	const struct section_name *in;
	struct section *section;
};

/* A rule or watch with no pattern would match every process. */
static bool check_section(const struct parser *p, struct err *e)
{
	if (!p->in || !p->in->is_named)
		return true;
	for (enum setting_id id = SET_UNIT; id <= SET_PID; id++)
		if (p->section->values[id].is_set)
			return true;
	return err_set(e, ERR_USAGE, "[%s %s] matches nothing; give it %s", p->in->name,
		       p->section->name,
		       p->in->kind == IN_RULE ? "unit, exe, cgroup, uid or container"
					      : "cgroup, unit, container, name or pid");
}

static bool begin_section(struct parser *p, struct span line, struct err *e)
{
	if (!span_chop(&line, "]"))
		return err_set(e, ERR_USAGE, "a section's name must end in ']'");
	const struct phrase word = keyword(span_word(&line));
	const struct span name = unquoted(line);
	struct suggestion nearest = { .typed = word.text };
	p->in = NULL;
	ARRAY_EACH(known, section_names) {
		suggestion_offer(&nearest, known->name);
		p->in = strcmp(word.text, known->name) == 0 ? known : p->in;
	}
	if (!p->in)
		return err_set(e, ERR_USAGE, "there is no section [%s]; did you mean [%s]?",
			       word.text, nearest.best);
	if (p->in->is_named != (name.len > 0))
		return err_set(e, ERR_USAGE, "write it as [%s%s]", p->in->name,
			       p->in->is_named ? " NAME" : "");
	p->section = &p->config->main;
	if (!p->in->is_named)
		return true;
	VEC_EACH(other, &p->config->named)
		if (other->kind == p->in->kind && span_is(name, other->name))
			return err_set(e, ERR_USAGE, "there is a [%s %s] already", p->in->name,
				       other->name);
	if (p->config->named.len == CONFIG_NAMED_MAX)
		return err_set(e, ERR_USAGE, "there are more than the limit of %d named sections",
			       CONFIG_NAMED_MAX);
	if (!VEC_PUSH(&p->config->named, e, (struct section){ .kind = p->in->kind }))
		return false;
	p->section = VEC_LAST(&p->config->named);
	return (p->section->name = span_dup(name)) || err_memory(e);
}

static const char *home_of(enum setting_id id)
{
	ARRAY_EACH(known, section_names)
		if (setting_of(id)->sections & known->kind)
			return known->name;
	return NULL;
}

static bool set_key(struct parser *p, struct span line, struct err *e)
{
	if (!span_has(line, "=") && !span_has(line, ":"))
		return err_set(e, ERR_USAGE, "a line must be [SECTION] or KEY = VALUE");
	const struct phrase key = keyword(cut_key(&line));
	struct suggestion nearest = { .typed = key.text };
	for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
		const bool is_here = p->in && setting_of(id)->sections & p->in->kind;
		if (is_here || !p->in)
			suggestion_offer(&nearest, setting_of(id)->name);
		if (strcmp(key.text, setting_of(id)->name) != 0)
			continue;
		if (!is_here)
			return err_set(e, ERR_USAGE, "%s belongs under [%s]", key.text,
				       home_of(id));
		SCOPED_FREE char *value = span_dup(unquoted(line));
		if (!value)
			return err_memory(e);
		return section_set(p->section, id, value, p->folder.text, e) ||
		       err_about(e, "%s", key.text);
	}
	return err_set(e, ERR_USAGE, "there is no key '%s'; did you mean '%s'?", key.text,
		       nearest.best);
}

static bool parse_lines(struct parser *p, struct span text, const char *path, struct err *e)
{
	unsigned section_line = 0;
	for (unsigned number = 1; text.len > 0; number++) {
		struct span line = without_comment(span_cut(&text, '\n'));
		bool fine = true;
		if (span_string(line).len < line.len) {
			fine = err_set(e, ERR_USAGE, "it has a NUL byte, so it is not text");
		} else if (span_skip(&line, "[")) {
			if (!check_section(p, e))
				break;
			section_line = number;
			fine = begin_section(p, line, e);
		} else if (line.len > 0) {
			fine = set_key(p, line, e);
		}
		if (!fine)
			return err_about(e, "%s:%u", path, number);
	}
	return check_section(p, e) || err_about(e, "%s:%u", path, section_line);
}

bool config_parse(struct config *c, struct span file, const char *path, struct err *e)
{
	SCOPED(config) fresh = { 0 };
	SCOPED(buf) text = { 0 };
	struct parser p = { .config = &fresh, .folder = path_folder(path) };
	for (enum setting_id id = 0; id < SETTING_COUNT; id++)
		if (setting_of(id)->fallback &&
		    !section_set(&fresh.defaults, id, setting_of(id)->fallback, NULL, e))
			return false;
	text_normalize_file(&text, file);
	if (!buf_check(&text, e) || !parse_lines(&p, buf_span(&text), path, e))
		return false;
	config_release(c);
	*c = TAKE(fresh);
	return true;
}

bool config_load(struct config *c, const struct home *h, struct err *e)
{
	SCOPED(buf) file = { 0 };
	const struct path path = home_file(h, CONFIG_NAME);
	struct stat st;
	if (stat(path.text, &st) == 0 && S_ISFIFO(st.st_mode))
		return err_set(e, ERR_USAGE, "%s is not a regular file", path.text);
	if (!home_read_guarded(path.text, CONFIG_MAX, &file, e) && e->code != ENOENT) {
		e->code = e->code == ENOMEM ? ENOMEM : ERR_USAGE;
		return false;
	}
	return config_parse(c, buf_span(&file), path.text, e);
}

static void format_section(struct buf *out, const struct section *s,
			   const struct section_name *kind)
{
	buf_printf(out, "[%s", kind->name);
	if (s->name)
		buf_printf(out, strchr(s->name, '"') ? " '%s'" : " \"%s\"", s->name);
	buf_add_text(out, "]\n");
	for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
		if (!(setting_of(id)->sections & kind->kind))
			continue;
		VEC_EACH(key, &s->values[id].keys)
			buf_printf(out, "%s = %s\n", setting_of(id)->name, key->text);
		VEC_EACH(text, &s->values[id].texts)
			buf_printf(out,
				   !strchr(*text, '"')	  ? "%s = \"%s\"\n"
				   : !strchr(*text, '\'') ? "%s = '%s'\n"
							  : "%s = %s\n",
				   setting_of(id)->name, *text);
	}
}

void config_format(struct buf *out, const struct config *c)
{
	ARRAY_EACH(kind, section_names) {
		if (!kind->is_named)
			format_section(out, &c->main, kind);
		VEC_EACH(section, &c->named)
			if (section->kind == kind->kind)
				format_section(out, section, kind);
	}
}

static void add_readers(struct buf *out, const struct recipients *readers)
{
	VEC_EACH(key, readers)
		buf_printf(out, "%s = %s\n", setting_of(SET_FULL)->name, key->text);
}

void config_replace_readers(struct buf *out, struct span file, const struct recipients *readers)
{
	SCOPED(buf) text = { 0 };
	bool in_readers = false, are_written = false;
	text_normalize_file(&text, file);
	for (struct span rest = buf_span(&text); rest.len > 0;) {
		const struct span whole = span_cut(&rest, '\n');
		struct span line = without_comment(whole);
		const bool is_heading = span_skip(&line, "[") && span_chop(&line, "]");
		in_readers = is_heading ? strcmp(keyword(line).text, "readers") == 0 : in_readers;
		if (!in_readers ||
		    strcmp(keyword(cut_key(&line)).text, setting_of(SET_FULL)->name) != 0)
			buf_printf(out, "%.*s\n", SPAN_ARG(whole));
		if (in_readers && !are_written)
			add_readers(out, readers);
		are_written = are_written || in_readers;
	}
	if (!are_written) {
		buf_add_text(out, out->len > 0 ? "\n[readers]\n" : "[readers]\n");
		add_readers(out, readers);
	}
	out->failed = out->failed || text.failed;
}

static const struct recipient *find_reader(const struct section *s, const char *key)
{
	const struct recipient *found = NULL;

	for (enum setting_id id = SET_FULL; !found && id <= SET_ESCROW; id++)
		found = recipients_find(&s->values[id].keys, key);
	return found;
}

const struct recipient *config_find_reader(const struct config *c, const char *key)
{
	const struct recipient *found = find_reader(&c->main, key);

	VEC_EACH(section, &c->named)
		found = found ? found : find_reader(section, key);
	return found;
}

void config_describe_reader(struct buf *out, const struct config *c, const char *key)
{
	const struct recipient *known = config_find_reader(c, key);

	buf_printf(out, "%.*s", (int)sizeof known->text, key);
	if (known && *known->name)
		buf_printf(out, " (%s)", known->name);
}
