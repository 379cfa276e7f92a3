/* Who may read a capture, and how much of it is kept. */
#include "collector/pipeline/verdict.h"
#include "bundle/keys/identity.h"
#include "tests/unit/unit.h"

struct host {
	struct config config;
	struct policy policy;
	struct identities keys; /* the platform's, and the team's */
	struct evidence ev;
};

static void host_release(struct host *h)
{
	evidence_release(&h->ev);
	policy_release(&h->policy);
	config_release(&h->config);
	identities_release(&h->keys);
}

/* A host with a rule for pay.service, and a verified, unprivileged process of that unit. */
static void set_up(struct host *h)
{
	SCOPED(buf) text = { 0 };
	struct err e;

	assert_works(identities_generate(&h->keys, &e) && identities_generate(&h->keys, &e));
	buf_printf(&text, "[readers]\nfull = %s\n[rule pay]\nunit = pay\nfull = %s\n",
		   h->keys.items[0].public.text, h->keys.items[1].public.text);
	assert_works(config_parse(&h->config, buf_span(&text), "inquest.conf", &e));
	h->policy.config = &h->config;
	h->ev.process = (struct process_info){ .unit = "pay.service",
					       .verified = flag_of(true),
					       .privileged = flag_of(false) };
}

static bool team_reads(struct host *h)
{
	struct err e;

	assert_works(policy_choose(&h->policy, &h->ev.process, &e));
	assert_int_equal(h->policy.full.len, 1);
	return recipients_have(&h->policy.full, h->keys.items[1].public.text);
}

static void a_rule_has_its_readers_only_if_the_process_is_known_to_be_safe(void **state)
{
	(void)state;
	static const struct flag flags[] = { { 0 }, { true, false }, { true, true } };
	SCOPED(host) h = { 0 };

	set_up(&h);
	ARRAY_EACH(verified, flags)
		ARRAY_EACH(privileged, flags) {
			h.ev.process.verified = *verified;
			h.ev.process.privileged = *privileged;
			assert_int_equal(team_reads(&h),
					 verified == &flags[2] && privileged == &flags[1]);
		}
}

static void a_rule_that_fails_closed_keeps_its_stricter_limits_when_it_may_match(void **state)
{
	(void)state;
	static const char text[] =
		"[rule open]\nunit = a\ncore = none\n"
		"[rule other]\nunit = b\nuid = 1\ncore = none\nfail-closed = yes\n"
		"[rule closed]\nunit = c\ncore = stacks\nhide-arguments = yes\n"
		"fail-closed = yes\n";
	SCOPED(host) h = { .policy.config = &h.config, .ev.process.uid = number_of(2) };
	struct err e;

	assert_works(config_parse(&h.config, span_of(text), "inquest.conf", &e) &&
		     policy_choose(&h.policy, &h.ev.process, &e) &&
		     policy_heed_doubts(&h.policy, &h.ev.process, &e));
	assert_int_equal(h.policy.doubts.len, 2);
	assert_int_equal(policy_number(&h.policy, SET_CORE), CORE_STACKS);
	assert_true(policy_number(&h.policy, SET_HIDE_ARGUMENTS));
}

static void only_a_hard_core_limit_of_zero_forbids_memory(void **state)
{
	(void)state;
	static const struct number limits[] = {
		{ true, 0 }, { 0 }, { true, 1 }, { true, UNLIMITED }
	};
	SCOPED(host) h = { 0 };

	set_up(&h);
	assert_true(team_reads(&h));
	ARRAY_EACH(limit, limits) {
		h.ev.process.limits.of[LIMIT_CORE] =
			(struct resource_limit){ number_of(0), *limit };
		const struct verdict v = verdict_of(&h.policy, &h.ev);
		assert_int_equal(v.keeps_memory, limit != limits);
		assert_int_equal(v.cause, limit == limits ? DEGRADED_CORE_LIMIT : DEGRADED_NOT);
	}
}

static void only_our_own_deadline_is_blamed_on_a_setting(void **state)
{
	(void)state;
	static const struct {
		int code;
		bool is_pause;
		enum degraded cause;
	} cases[] = {
		{ ERR_DEADLINE, true, DEGRADED_MAX_PAUSE },
		{ ERR_DEADLINE, false, DEGRADED_MAX_HOLD },
		{ ETIMEDOUT, true, DEGRADED_ERROR },
		{ ERR_NO_ANSWER, false, DEGRADED_ERROR },
		{ ERR_OVER_LIMIT, true, DEGRADED_MAX_CORE },
		{ EOVERFLOW, true, DEGRADED_ERROR },
		{ ERR_INTERRUPTED, true, DEGRADED_INTERRUPTED },
		{ ENOSPC, true, DEGRADED_STORE_FULL },
	};

	ARRAY_EACH(each, cases) {
		SCOPED(evidence) ev = { 0 };
		struct verdict v = { KEEP_CORE };
		verdict_give_up_core(&v, (struct hold_limit){ each->is_pause, SECOND },
				     &(struct err){ each->code, "why" }, &ev);
		assert_int_equal(v.cause, each->cause);
		assert_int_equal(v.level, KEEP_STACKS);
		assert_int_equal(ev.gaps.len, 1);
	}
}

static void a_verdict_is_never_raised(void **state)
{
	(void)state;
	SCOPED(evidence) ev = { 0 };
	struct verdict v = { KEEP_TRIAGE };

	verdict_lower(&v, KEEP_STACKS, DEGRADED_ERROR, "why", &ev);
	assert_int_equal(v.level, KEEP_TRIAGE);
}

int test_verdict(void)
{
	const struct CMUnitTest verdict[] = {
		cmocka_unit_test(a_rule_has_its_readers_only_if_the_process_is_known_to_be_safe),
		cmocka_unit_test(
			a_rule_that_fails_closed_keeps_its_stricter_limits_when_it_may_match),
		cmocka_unit_test(only_a_hard_core_limit_of_zero_forbids_memory),
		cmocka_unit_test(only_our_own_deadline_is_blamed_on_a_setting),
		cmocka_unit_test(a_verdict_is_never_raised),
	};

	return cmocka_run_group_tests(verdict, NULL, NULL);
}
