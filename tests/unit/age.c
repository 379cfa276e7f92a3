#include <fcntl.h>
#include <sodium.h>
#include <zlib.h>

#include "base/data/text.h"
#include "base/sys/io.h"
#include "bundle/age/file.h"
#include "bundle/keys/minisign.h"
#include "tests/unit/unit.h"

#define VECTOR_MAX (64 * MIB)

static void inflate_all(struct buf *out, struct span packed)
{
	uLongf len = VECTOR_MAX;

	assert_int_equal(uncompress(buf_extend(out, len), &len, packed.data, packed.len), Z_OK);
	buf_truncate(out, len);
}

/* Checks one of age's test vectors. Returns false if the file is not a vector. */
static bool check_vector(const char *name, struct span file)
{
	SCOPED(identities) keys = { 0 };
	SCOPED(buf) inflated = { 0 };
	SCOPED(buf) plain = { 0 };
	SCOPED(buf) hex = { 0 };
	struct span body = file;
	struct recipient unused;
	uint8_t digest[crypto_hash_sha256_BYTES];
	struct err e = { 0 };

	if (!span_starts(file, "expect: "))
		return false;
	for (struct span line = span_cut(&body, '\n'); line.len > 0; line = span_cut(&body, '\n'))
		if (span_skip(&line, "identity: "))
			assert_works(identities_add_file(&keys, line, &unused, &e));
	const struct span fields = span_slice(file, 0, file.len - body.len);
	const struct span expected = span_field(fields, "expect:");
	if (span_field(fields, "compressed:").len > 0)
		inflate_all(&inflated, body);

	const bool opened = age_file_open(
		inflated.data ? buf_span(&inflated) : body,
		&(struct age_opener){ &keys, span_field(fields, "passphrase:") }, &plain, &e);
	crypto_hash_sha256(digest, (const uint8_t *)buf_text(&plain), plain.len);
	text_hex(&hex, SPAN_OF_ARRAY(digest));
	if (opened != span_is(expected, "success") ||
	    (!opened && e.code != (span_is(expected, "no match") ? ERR_NO_KEY : ERR_DAMAGED)))
		fail_msg("%s: expected %.*s, got %s", name, SPAN_ARG(expected),
			 opened ? "success" : e.text);
	if (span_field(fields, "payload:").len > 0
		    ? !span_is(span_field(fields, "payload:"), buf_text(&hex))
		    : plain.len > 0)
		fail_msg("%s: the plaintext that was given out is not the expected one", name);
	return true;
}

static void every_age_vector_gives_its_expected_result(void **state)
{
	(void)state;
	const char *folder = getenv("AGE_VECTORS");
	SCOPED(strings) names = { 0 };
	size_t count = 0;
	struct err e;

	if (!folder) {
		print_message("# AGE_VECTORS names no folder of age's test vectors\n");
		skip();
	}
	assert_works(io_list(AT_FDCWD, folder, 4096, &names, &e));
	VEC_EACH(name, &names) {
		SCOPED(buf) file = { 0 };
		assert_works(io_read_file(AT_FDCWD, path_format("%s/%s", folder, *name).text,
					  VECTOR_MAX, &file, &e));
		count += check_vector(*name, buf_span(&file));
	}
	print_message("# %zu vectors\n", count);
	assert_true(count > 0);
}

static void a_change_to_any_byte_of_a_signature_file_is_damage(void **state)
{
	(void)state;
	SCOPED(signer) signer = { 0 };
	SCOPED(buf) signature = { 0 };
	const struct span message = span_of("{}");
	struct err e;

	assert_works(signer_generate(&signer, &e));
	minisign_sign(&signature, &signer, message, "label.json");
	assert_works(minisign_verify(signer.public_key, message, buf_span(&signature), &e));
	for (size_t bit = 0; bit < 8 * signature.len; bit++) {
		signature.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
		assert_false(minisign_verify(signer.public_key, message, buf_span(&signature), &e));
		assert_int_equal(e.code, ERR_DAMAGED);
		signature.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
	}
}

int test_age(void)
{
	const struct CMUnitTest age[] = {
		cmocka_unit_test(every_age_vector_gives_its_expected_result),
		cmocka_unit_test(a_change_to_any_byte_of_a_signature_file_is_damage),
	};

	return cmocka_run_group_tests(age, NULL, NULL);
}
