#include "bundle/evidence/schema.h"
#include "capture/cgroup.h"
#include "capture/process.h"
#include "capture/survey/control.h"
#include "capture/survey/mask.h"
#include "capture/workload/workload.h"
#include "tests/unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "11111111-2222-3333-4444-555555555555"
#define POD_SLICE                                   \
	"/kubepods.slice/kubepods-burstable.slice/" \
	"kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice/"

static void containers_and_pods_are_named_under_both_cgroup_drivers(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "/docker/" ID, "{'id': '" ID "', 'runtime': 'docker'}" },
		{ "/system.slice/docker-" ID ".scope", "{'id': '" ID "', 'runtime': 'docker'}" },
		{ "/machine.slice/libpod-" ID ".scope/container",
		  "{'id': '" ID "', 'runtime': 'podman'}" },
		{ "/libpod_parent/libpod-" ID, "{'id': '" ID "', 'runtime': 'podman'}" },
		{ "/kubepods/burstable/pod" POD "/" ID, "{'id': '" ID "', 'pod': '" POD "'}" },
		{ "/kubepods/besteffort/pod" POD "/crio-" ID,
		  "{'id': '" ID "', 'pod': '" POD "', 'runtime': 'cri-o'}" },
		{ POD_SLICE "crio-" ID ".scope",
		  "{'id': '" ID "', 'pod': '" POD "', 'runtime': 'cri-o'}" },
		{ POD_SLICE "cri-containerd-" ID ".scope",
		  "{'id': '" ID "', 'pod': '" POD "', 'runtime': 'containerd'}" },
		{ POD_SLICE "crio-conmon-" ID ".scope", "{'pod': '" POD "'}" },
	};

	ARRAY_EACH(each, cases) {
		SCOPED(evidence) ev = { 0 };
		json_auto_t *process = NULL;
		workload_describe(&ev.process, span_of((*each)[0]), &ev.arena);
		assert_true(shape_write(&process_info_shape, &ev.process, &process));
		assert_json(json_object_get(process, "container"), (*each)[1]);
	}
}

static void a_user_cannot_pass_a_unit_of_theirs_for_the_hosts(void **state)
{
	(void)state;
	SCOPED(evidence) ev = { 0 };

	workload_describe(&ev.process,
			  span_of("/user.slice/user-1000.slice/user@1000.service/"
				  "app.slice/payments.service"),
			  &ev.arena);
	assert_string_equal(ev.process.unit, "user@1000.service");
	assert_string_equal(ev.process.user_unit, "payments.service");
}

static void control_files_are_parsed_by_their_shape(void **state)
{
	(void)state;
	static const char *const cases[][3] = {
		{ "memory.max", "max\n", "'max'" },
		{ "memory.limit_in_bytes", "9223372036854771712\n", "'max'" },
		{ "cpu.max", "20000 100000\n", "{'quota_us': 20000, 'period_us': 100000}" },
		{ "cpu.stat", "nr_periods 7\nnr_throttled 3\n",
		  "{'nr_periods': 7, 'nr_throttled': 3}" },
		{ "io.stat", "8:0 rbytes=1 wbytes=2\n", "{'8:0': {'rbytes': 1, 'wbytes': 2}}" },
		{ "cpu.pressure", "some avg10=1.50 total=9\n",
		  "{'some': {'avg10': 1.5, 'total_us': 9}}" },
	};

	ARRAY_EACH(each, cases) {
		json_auto_t *value = control_parse((*each)[0], span_of((*each)[1]));
		assert_json(value, (*each)[2]);
	}
}

static void a_name_with_parentheses_does_not_shift_the_fields_of_stat(void **state)
{
	(void)state;
	const struct span stat = span_of("12 (a) Z 9 (b) S 34 0");

	assert_true(span_is(stat_name(stat), "a) Z 9 (b"));
	assert_int_equal(stat_number(stat, STAT_PARENT), 34);
}

static void secrets_in_arguments_are_masked_and_the_rest_is_kept(void **state)
{
	(void)state;
	/* '|' parts the arguments. */
	static const char *const cases[][2] = {
		{ "app|--port|80|-v|/etc/app.conf",
		  "['app', '--port', '80', '-v', '/etc/app.conf']" },
		{ "app|--password|hunter2|--db-token=abc|next",
		  "['app', '--password', '***', '--db-token=***', 'next']" },
		{ "mysql|-phunter2|-uroot", "['mysql', '-p***', '-uroot']" },
		{ "redis-cli|-a|hunter2|get", "['redis-cli', '-a', '***', 'get']" },
		{ "app|amqp://me:p@ss/w@host/v", "['app', 'amqp://me:***@host/v']" },
		{ "app|-Dsmtp.password=a b", "['app', '-Dsmtp.password=***']" },
		{ "sh|-c|run --secret x && TOKEN=y go", "['sh', '-c', 'run --secret ***']" },
		{ "app|ghp_0123456789abcdefghij", "['app', '***']" },
	};

	ARRAY_EACH(each, cases) {
		SCOPED(buf) cmdline = { 0 };
		for (const char *at = (*each)[0]; *at; at++)
			buf_add_byte(&cmdline, *at == '|' ? 0 : (uint8_t)*at);
		SCOPED(evidence) ev = { 0 };
		json_auto_t *process = NULL;
		ev.process.argv = mask_arguments(buf_span(&cmdline), SIZE_MAX, &ev.arena);
		assert_true(shape_write(&process_info_shape, &ev.process, &process));
		assert_json(json_object_get(process, "argv"), (*each)[1]);
	}
}

int test_survey(void)
{
	const struct CMUnitTest survey[] = {
		cmocka_unit_test(containers_and_pods_are_named_under_both_cgroup_drivers),
		cmocka_unit_test(a_user_cannot_pass_a_unit_of_theirs_for_the_hosts),
		cmocka_unit_test(control_files_are_parsed_by_their_shape),
		cmocka_unit_test(a_name_with_parentheses_does_not_shift_the_fields_of_stat),
		cmocka_unit_test(secrets_in_arguments_are_masked_and_the_rest_is_kept),
	};

	return cmocka_run_group_tests(survey, NULL, NULL);
}
