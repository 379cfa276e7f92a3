/* The mapping between the evidence's types and JSON. */
#include "bundle/evidence/schema.h"
#include "tests/unit/unit.h"

/* Reading `document` into the types and writing it again must give the same document. */
static void assert_survives(json_t *document)
{
	SCOPED(evidence) ev = { 0 };
	SCOPED(buf) text = { 0 };
	json_auto_t *again = NULL;
	struct err e;

	json_format(&text, document, JSON_COMPACT);
	assert_works(evidence_parse(buf_span(&text), &ev, &e));
	assert_true(shape_write(&evidence_shape, &ev, &again));
	if (!json_equal(document, again))
		fail_msg("this did not survive: %s", buf_text(&text));
}

/* In `text`, ' stands for ". Fills `ev`, once the text has survived a round trip. */
static void read_surviving(const char *text, struct evidence *ev)
{
	SCOPED_FREE char *copy = strdup(text);
	json_auto_t *document = NULL;
	struct err e;

	for (char *at = strchr(copy, '\''); at; at = strchr(at, '\''))
		*at = '"';
	assert_works(json_parse(span_of(copy), &document, &e));
	assert_survives(document);
	assert_works(evidence_parse(span_of(copy), ev, &e));
}

static void unknown_keys_survive_at_every_depth(void **state)
{
	SCOPED(evidence) ev = { 0 };

	(void)state;
	read_surviving("{'new': [1], 'signal': {'new': 2, 'original': {'mapping': {'new': 3}}},"
		       " 'process': {'memory': {'by_name': {'[heap]':"
		       "   {'virtual_bytes': 1, 'resident_bytes': 2, 'new': null}}}},"
		       " 'threads': [{'tid': 7, 'new': {}, 'frames':"
		       "   [{'function': 'f', 'new': 'x', 'recursion': {'new': 1.5}}]}]}",
		       &ev);
	assert_string_equal(ev.threads.items[0].frames.items[0].function, "f");
	assert_int_equal(ev.process.memory.by_name.items[0].resident_bytes, 2);
}

static void a_value_of_the_wrong_type_survives_and_reads_as_unknown(void **state)
{
	SCOPED(evidence) ev = { 0 };

	(void)state;
	read_surviving(
		"{'id': 1, 'kind': 'later', 'host': [], 'threads': [{'tid': 1}, 2],"
		" 'process': {'pid': -1, 'uid': '0', 'argv': ['a', null], 'comm': 'a\\uef00b'},"
		" 'signal': {'address': '8', 'address_is_pc': 1}}",
		&ev);
	assert_true(!ev.id && ev.kind == KIND_UNKNOWN && ev.threads.len == 0);
	assert_true(!ev.process.pid.is_known && !ev.process.uid.is_known);
	assert_true(ev.process.argv.len == 0 && !ev.process.comm);
	assert_true(!ev.signal.fatal.address.is_known && !ev.signal.fatal.address_is_pc);
}

static void zero_empty_and_unlimited_are_told_from_absent(void **state)
{
	SCOPED(evidence) ev = { 0 };

	(void)state;
	read_surviving(
		"{'gaps': [], 'host': {}, 'process': {'uid': 0, 'comm': '', 'verified': false,"
		" 'limits': {'stack_bytes': {'soft': 'max'}}}}",
		&ev);
	assert_true(ev.gaps.is_known && !ev.threads.is_known);
	assert_true(ev.process.uid.is_known && !ev.process.gid.is_known);
	assert_true(ev.process.verified.is_known && !ev.process.privileged.is_known);
	assert_true(ev.process.limits.of[LIMIT_STACK].soft.value == UNLIMITED);
}

static void any_bytes_survive_as_values_and_as_keys(void **state)
{
	/* Whole and broken characters, and characters of the escape's own range. */
	static const char *const pieces[] = { "\xc3\xa9", "\xee\xbd\x81", "\xee\xbc",
					      "\xed\xa0\x80" };
	uint64_t seed = 1;

	(void)state;
	for (size_t round = 0; round < 500; round++) {
		SCOPED(evidence) ev = { 0 };
		SCOPED(evidence) again = { 0 };
		SCOPED(buf) bytes = { 0 };
		SCOPED(buf) text = { 0 };
		struct err e;
		for (uint64_t n = random_below(&seed, 12); n > 0; n--) {
			buf_add_byte(&bytes, (uint8_t)(1 + random_below(&seed, 255)));
			if (random_below(&seed, 3) == 0)
				buf_add_text(&bytes,
					     pieces[random_below(&seed, ARRAY_LEN(pieces))]);
		}
		ev.process.comm = buf_text(&bytes);
		LIST_PUSH(&ev.arena, &ev.process.memory.by_name,
			  (struct mapping_total){ ev.process.comm });
		evidence_format(&text, &ev);
		assert_works(evidence_parse(buf_span(&text), &again, &e));
		assert_string_equal(again.process.comm, ev.process.comm);
		assert_string_equal(again.process.memory.by_name.items[0].name, ev.process.comm);
	}
}

static json_t *random_junk(uint64_t *seed)
{
	static const char *const texts[] = { "null", "false",  "true",	"-3",	   "4",	      "0.5",
					     "[]",   "[null]", "\"x\"", "\"max\"", "\"0x1f\"" };

	return json_loads(texts[random_below(seed, ARRAY_LEN(texts))], JSON_DECODE_ANY, NULL);
}

static json_t *random_scalar(const struct shape *shape, uint64_t *seed)
{
	const uint64_t n = random_below(seed, 1000);

	switch (shape->kind) {
	case SHAPE_TEXT:
		return json_sprintf("text %lu", n);
	case SHAPE_MARK:
	case SHAPE_FLAG:
		return json_boolean(n % 2);
	case SHAPE_REAL:
		return json_real((double)n / 8);
	case SHAPE_ADDRESS:
		return json_address(n << 54);
	case SHAPE_TABLE:
		return json_pack("{s:o}", "key", random_junk(seed));
	case SHAPE_ENUM:
		return json_string(
			text_or(shape_name_of(shape, (unsigned)(n % shape->count)), "later"));
	default:
		return json_count(n);
	}
}

// NOLINTBEGIN(misc-no-recursion): the depth is that of the schema

static json_t *random_value(const struct shape *shape, uint64_t *seed);

/* A plain count is always written, so only a document with a valid one can survive. */
static json_t *random_object(const struct shape *shape, uint64_t *seed)
{
	json_t *object = json_object();

	for (const struct field *f = shape->fields; f < shape->fields + shape->count; f++) {
		const uint64_t choice = f->shape->kind == SHAPE_COUNT ? 0 : random_below(seed, 8);
		if (choice < 4)
			json_put(object, f->key, random_value(f->shape, seed));
		else if (choice == 4)
			json_put(object, f->key, random_junk(seed));
	}
	if (random_below(seed, 4) == 0)
		json_put(object, "a_later_key", random_junk(seed));
	return object;
}

static json_t *random_value(const struct shape *shape, uint64_t *seed)
{
	if (shape->kind < SHAPE_STRUCT)
		return random_scalar(shape, seed);
	if (shape->kind == SHAPE_STRUCT)
		return random_object(shape, seed);
	json_t *all = shape->kind == SHAPE_LIST ? json_array() : json_object();
	for (uint64_t n = random_below(seed, 3); n > 0; n--) {
		json_t *item = random_value(shape->item, seed);
		if (shape->kind == SHAPE_LIST)
			json_array_append_new(all, item);
		else
			json_put(all, phrase_format("name %lu", n).text, item);
	}
	return all;
}

// NOLINTEND(misc-no-recursion)

static void random_documents_of_the_whole_schema_survive(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t round = 0; round < 500; round++) {
		json_auto_t *document = random_object(&evidence_shape, &seed);
		assert_survives(document);
	}
}

int test_evidence(void)
{
	const struct CMUnitTest evidence[] = {
		cmocka_unit_test(unknown_keys_survive_at_every_depth),
		cmocka_unit_test(a_value_of_the_wrong_type_survives_and_reads_as_unknown),
		cmocka_unit_test(zero_empty_and_unlimited_are_told_from_absent),
		cmocka_unit_test(any_bytes_survive_as_values_and_as_keys),
		cmocka_unit_test(random_documents_of_the_whole_schema_survive),
	};

	return cmocka_run_group_tests(evidence, NULL, NULL);
}
