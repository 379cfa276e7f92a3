#include "analyst/age_program.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/data/units.h"
#include "base/sys/draft.h"

struct feed {
	const struct sealed_part *part;
	int pipe;
	struct err failure;
};

/* Each block is checked against its signed hash before age sees it. */
static void *feed_age(void *context)
{
	struct feed *f = context;
	const struct payload *payload = &f->part->payload;
	SCOPED(payload_view) view = { .payload = payload };
	uint8_t bytes[AGE_CHUNK_SIZE];
	bool fine = io_write(f->pipe, buf_span(&f->part->header_text), &f->failure);
	payload_prefetch(payload, 0, UINT64_MAX);
	for (uint64_t at = 0; fine && at < payload->size; at += sizeof bytes) {
		const size_t len = MIN(sizeof bytes, payload->size - at);
		fine = payload_read_sealed(&view, at, bytes, len, &f->failure) &&
		       io_write(f->pipe, SPAN(bytes, len), &f->failure);
	}
	fd_release(&f->pipe);
	return NULL;
}

static bool start_age(const char *key_path, int *input, int *output, pid_t *pid, struct err *e)
{
	int in[2] = { 0 }, out[2] = { 0 };
	const bool has_pipes = pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0;
	SCOPED_FD int its_input = in[0];
	SCOPED_FD int its_output = out[1];
	*input = in[1];
	*output = out[0];
	if (!has_pipes)
		return err_errno(e, "cannot make a pipe");
	char program[] = "age", flags[][3] = { "-d", "-i" };
	struct path key = path_format("%s", key_path);
	char *const argv[] = { program, flags[0], flags[1], key.text, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, its_input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, its_output, STDOUT_FILENO);
	const int failure = posix_spawnp(pid, program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return failure == 0 ||
	       err_set(e, ERR_NO_KEY,
		       "%s has a passphrase, and such an SSH key needs the age program: %s",
		       key_path, strerror(failure));
}

static bool seal_again(int from, struct payload_writer *w, struct err *e)
{
	SCOPED(payload_batch) batch = { 0 };
	uint8_t bytes[AGE_CHUNK_SIZE];
	for (size_t got = sizeof bytes; got == sizeof bytes;)
		if (!io_read(from, bytes, sizeof bytes, UNLIMITED, &got, e) ||
		    !payload_append(w, SPAN(bytes, got), got < sizeof bytes, &batch, e) ||
		    !payload_write(w, &batch, e))
			return false;
	return true;
}

static bool decrypt(const char *key_path, const struct sealed_part *sealed,
		    struct payload_writer *w, struct err *e)
{
	struct feed feed = { .part = sealed };
	SCOPED_FD int output = 0;
	pthread_t feeder;
	pid_t age = 0;
	int status = 0;
	const bool started = start_age(key_path, &feed.pipe, &output, &age, e) &&
			     (pthread_create(&feeder, NULL, feed_age, &feed) == 0 || err_memory(e));
	const bool fine = started && seal_again(output, w, e);
	fd_release(&output);
	if (started)
		pthread_join(feeder, NULL);
	fd_release(&feed.pipe);
	if (age > 0)
		waitpid(age, &status, 0);
	if (feed.failure.code == ERR_DAMAGED)
		*e = feed.failure;
	return fine && feed.failure.code != ERR_DAMAGED &&
	       (status == 0 || err_set(e, ERR_NO_KEY, "age could not open it with %s", key_path));
}

bool age_program_open_part(const char *key_path, const struct bundle *b, enum part_id id,
			   struct part *out, struct err *e)
{
	SCOPED(sealed_part) sealed = { 0 };
	SCOPED(payload_writer) w = { 0 };
	if (!bundle_sealed_part(b, id, &sealed, e) || !draft_unnamed(&out->temporary, e) ||
	    !payload_writer_begin(&w, (struct sink){ .fd = out->temporary }, e) ||
	    !decrypt(key_path, &sealed, &w, e))
		return false;
	out->id = id;
	out->key = TAKE(w.key);
	buf_release(&sealed.hash_lines);
	sealed.hash_lines = TAKE(w.hash_lines);
	sealed.payload = (struct payload){ reader_of_fd(&out->temporary), 0, w.size };
	return bundle_open_payload(b, &sealed, out, e);
}
