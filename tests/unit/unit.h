/* Each file of unit tests is one group. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/data/json.h"

int test_age(void);
int test_examiner(void);
int test_evidence(void);
int test_findings(void);
int test_fingerprint(void);
int test_instruction(void);
int test_pages(void);
int test_parts(void);
int test_quota(void);
int test_sandbox(void);
int test_survey(void);
int test_text(void);
int test_verdict(void);
int test_ages(void);

_Noreturn void fail_at(const char *file, int line, const char *text);

/* Fails the test with the error's text. The call must use the `e` of the caller. */
#define assert_works(call)                                   \
	do {                                                 \
		if (!(call))                                 \
			fail_at(__FILE__, __LINE__, e.text); \
	} while (0)

/* The same numbers on every run. */
uint64_t random_below(uint64_t *seed, uint64_t limit);
/* `json` must equal the JSON text `expected`, in which ' stands for ". */
void assert_json(const json_t *json, const char *expected);
