#include "bundle/age/plugin.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/sys/child.h"
#include "base/sys/clock.h"
#include "base/sys/command.h"
#include "base/sys/io.h"
#include "base/sys/privilege.h"
#include "base/sys/secret.h"
#include "bundle/keys/encoding.h"

#define WRAP_TIME (10 * SECOND)
#define UNWRAP_TIME (10 * MINUTE)
#define MESSAGE_MAX (16 * KIB)
/* Not nobody: another process of that user could read the file key out of the plugin. */
enum { PLUGIN_USER = 65533, MESSAGES_MAX = 256 };

struct plugin {
	struct path program;
	const char *protocol;
	bool is_confined;
	struct plugin_user user;
	uint64_t deadline;
	struct child child;
	struct secret_text input;
	size_t message_len; /* at the start of `input`, of the message that was handed out last */
	size_t messages;
};

static void plugin_release(struct plugin *p)
{
	/* It may have a device to leave in order. */
	if (p->child.pid > 0 && shutdown(p->child.socket, SHUT_RDWR) == 0)
		child_await(&p->child, MIN(p->deadline, deadline_in(SECOND)));
	child_release(&p->child);
	secret_text_release(&p->input);
}

static void become_plugin(int socket, void *context)
{
	struct plugin *p = context;
	struct path flag = path_format("--age-plugin=%s", p->protocol);
	char *const argv[] = { p->program.text, flag.text, NULL };
	char search[] = "PATH=" COMMAND_SEARCH_PATH;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (dup2(socket, STDIN_FILENO) < 0 || dup2(socket, STDOUT_FILENO) < 0 ||
	    (p->is_confined &&
	     !(privilege_become(&(struct credentials){ PLUGIN_USER, PLUGIN_USER }, ERR_IGNORED) &&
	       privilege_forbid_sockets(ERR_IGNORED) && chdir("/") == 0)) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
		return;
	if (!getenv("PATH"))
		putenv(search);
	execvpe(argv[0], argv, p->is_confined ? (char *const[]){ search, NULL } : environ);
}

static bool start(struct plugin *p, struct span key, struct err *e)
{
	p->program = path_format("age-plugin-%s", plugin_name_of(key).text);
	return secret_text_reserve(&p->input, MESSAGE_MAX, e) &&
	       child_start(&p->child, &(struct child_task){ become_plugin, p }, e);
}

static bool has_ended(struct err *e)
{
	return err_set(e, EPIPE, "it is not installed, cannot be run, or ended without an answer");
}

static bool send_text(const struct plugin *p, const struct buf *text, struct err *e)
{
	if (!buf_check(text, e))
		return false;
	for (struct span rest = buf_span(text); rest.len > 0;) {
		if (!deadline_poll(p->child.socket, POLLOUT, p->deadline))
			return err_set(e, ERR_NO_ANSWER, "it did not listen in time");
		const ssize_t sent =
			send(p->child.socket, rest.data, rest.len, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (sent < 0 && errno != EAGAIN)
			return has_ended(e);
		rest = span_from(rest, (size_t)MAX(sent, 0));
	}
	return true;
}

static bool send_message(const struct plugin *p, const char *line, struct span body, struct err *e)
{
	enum { LINE_BYTES = 48 };
	SCOPED(secret_text) text = { 0 };

	if (!secret_text_reserve(&text, strlen(line) + 2 * body.len + 16, e))
		return false;
	buf_printf(&text.buf, "-> %s\n", line);
	for (size_t at = 0; at <= body.len; at += LINE_BYTES) {
		base64_encode(&text.buf, span_slice(body, at, LINE_BYTES), BASE64_BARE);
		buf_add_byte(&text.buf, '\n');
	}
	return send_text(p, &text.buf, e);
}

static bool reply(const struct plugin *p, const char *line, struct err *e)
{
	return send_message(p, line, (struct span){ 0 }, e);
}

static bool receive(struct plugin *p, struct age_stanza *out, struct err *e)
{
	struct buf *input = &p->input.buf;

	buf_drop_front(input, TAKE(p->message_len));
	while (p->messages < MESSAGES_MAX && input->len < MESSAGE_MAX) {
		struct span rest = buf_span(input);
		if (span_skip(&rest, "-> ") && age_stanza_take(&rest, out)) {
			p->message_len = input->len - rest.len;
			p->messages++;
			return true;
		}
		if (!deadline_poll(p->child.socket, POLLIN, p->deadline))
			return err_set(e, ERR_NO_ANSWER, "it did not answer in time");
		const size_t known = input->len;
		const ssize_t got = read(p->child.socket, buf_extend(input, MESSAGE_MAX - known),
					 MESSAGE_MAX - known);
		buf_truncate(input, known + (size_t)MAX(got, 0));
		if (got <= 0)
			return has_ended(e);
	}
	return err_set(e, EBADMSG, "it says more than we accept");
}

static void decode_body(const struct age_stanza *s, struct buf *out)
{
	for (struct span rest = s->body; rest.len > 0;)
		ignore_result(base64_decode(span_cut(&rest, '\n'), BASE64_BARE, out));
}

static bool ask(const struct plugin *p, const struct age_stanza *s, struct buf *text, struct err *e)
{
	const bool is_choice = span_is(s->type, "confirm");
	SCOPED(secret_text) answer = { 0 };

	buf_add_text(text, is_choice ? " [y/n] " : " ");
	if (!p->user.ask || !secret_text_reserve(&answer, MESSAGE_MAX / 4, e) ||
	    !p->user.ask(buf_text(text), &answer.buf, e))
		return reply(p, "fail", e);
	if (is_choice)
		return reply(p, span_starts(buf_span(&answer.buf), "y") ? "ok yes" : "ok no", e);
	return send_message(p, "ok", buf_span(&answer.buf), e);
}

/* Deals with a message that is not the result. */
static bool answer(const struct plugin *p, const struct age_stanza *s, struct err *e)
{
	SCOPED(buf) text = { 0 };

	decode_body(s, &text);
	if (span_is(s->type, "error"))
		return err_set(e, EIO, "%.300s", buf_text(&text));
	if (span_is(s->type, "confirm") || span_is(s->type, "request-public") ||
	    span_is(s->type, "request-secret"))
		return ask(p, s, &text, e);
	if (!span_is(s->type, "msg"))
		return reply(p, "unsupported", e);
	if (p->user.tell)
		p->user.tell(buf_text(&text));
	return reply(p, "ok", e);
}

/* Hands out the next message of that type for file 0, or one without a type when the plugin is
 * done. */
static bool next_result(struct plugin *p, const char *type, struct age_stanza *out, struct err *e)
{
	while (receive(p, out, e)) {
		if (span_is(out->type, "done")) {
			*out = (struct age_stanza){ 0 };
			return true;
		}
		if (span_is(out->type, type))
			return span_is(span_cut(&out->arguments, ' '), "0")
				       ? reply(p, "ok", e)
				       : err_set(e, EBADMSG, "it answers for another file");
		if (!answer(p, out, e))
			return false;
	}
	return false;
}

static bool collect_stanzas(struct plugin *p, struct buf *out, struct err *e)
{
	for (struct age_stanza s; next_result(p, "recipient-stanza", &s, e);) {
		if (s.type.len == 0)
			return out->len > 0 || err_set(e, EBADMSG, "it made no stanza");
		/* These would make the whole header fail, for every reader. */
		if (s.arguments.len == 0 || span_starts(s.arguments, "scrypt") ||
		    out->len > MESSAGE_MAX)
			return err_set(e, EBADMSG, "it made a stanza that cannot be used");
		buf_printf(out, "-> %.*s\n%.*s\n", SPAN_ARG(s.arguments), SPAN_ARG(s.body));
	}
	return false;
}

bool plugin_wrap(struct buf *header, const struct age_key *k, const char *recipient, struct err *e)
{
	SCOPED(plugin) p = { .protocol = "recipient-v1",
			     .is_confined = geteuid() == 0,
			     .deadline = deadline_in(WRAP_TIME) };
	SCOPED(buf) stanzas = { 0 };

	if (!start(&p, span_of(recipient), e) ||
	    !reply(&p, path_format("add-recipient %s", recipient).text, e) ||
	    !send_message(&p, "wrap-file-key", SPAN_OF_ARRAY(k->secrets->file_key), e) ||
	    !reply(&p, "done", e) || !collect_stanzas(&p, &stanzas, e) || !buf_check(&stanzas, e))
		return err_about(e, "%s", p.program.text);
	buf_add(header, buf_span(&stanzas));
	return true;
}

static bool send_header(const struct plugin *p, const struct age_header *h, struct span identity,
			struct err *e)
{
	SCOPED(secret_text) text = { 0 };

	if (!secret_text_reserve(&text, identity.len + 4 * h->text.len + KIB, e))
		return false;
	buf_printf(&text.buf, "-> add-identity %.*s\n\n", SPAN_ARG(identity));
	VEC_EACH(s, &h->stanzas)
		buf_printf(&text.buf, "-> recipient-stanza 0 %.*s%s%.*s\n%.*s\n", SPAN_ARG(s->type),
			   s->arguments.len > 0 ? " " : "", SPAN_ARG(s->arguments),
			   SPAN_ARG(s->body));
	return send_text(p, &text.buf, e) && reply(p, "done", e);
}

static bool collect_key(struct plugin *p, struct age_key *k, struct err *e)
{
	bool is_found = false;

	for (struct age_stanza s; next_result(p, "file-key", &s, e);) {
		if (s.type.len == 0)
			return is_found || err_set(e, ERR_NO_KEY, "its key does not open it");
		is_found = base64_decode_exact(s.body, BASE64_BARE, k->secrets->file_key,
					       AGE_FILE_KEY_SIZE);
	}
	return false;
}

bool plugin_unwrap(const struct age_header *h, struct span identity, struct plugin_user user,
		   struct age_key *out, struct err *e)
{
	SCOPED(plugin) p = { .protocol = "identity-v1",
			     .user = user,
			     .deadline = deadline_in(UNWRAP_TIME) };
	SCOPED(age_key) k = { 0 };

	if (!age_key_new(&k, e))
		return false;
	if (!start(&p, identity, e) || !send_header(&p, h, identity, e) ||
	    !collect_key(&p, &k, e)) {
		e->code = ERR_NO_KEY;
		return err_about(e, "%s", p.program.text);
	}
	if (!age_header_check_mac(h, &k, e))
		return false;
	*out = TAKE(k);
	return true;
}
