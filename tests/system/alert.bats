#!/usr/bin/env bats
load ../helpers

@test "Prometheus accepts the metrics, and the manual's rule fires for a new crash and not for a repeat" {
  "$TESTS/../etc/unpack-debian" bookworm amd64 debian prometheus
  sed -n '/^## Being told/,$p' "$TESTS/../docs/fleet.md" | sed -n '/^```yaml/,/^```/{/^```/!p}' >rules.yaml
  configure '[store]' "metrics-file = $PWD/inquest.prom"
  counts=()
  for fault in null null abort; do
    run inquest run -- subject $fault
    counts+=("$(awk '$1 == "inquest_new_crashes_total" { print $2 }' inquest.prom)")
  done
  debian/usr/bin/promtool check metrics <inquest.prom
  cat >test.yaml <<TEST
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'inquest_new_crashes_total{instance="web-3"}', values: '${counts[0]}x9 ${counts[1]}x9 ${counts[2]}x9'}
    alert_rule_test:
      - {eval_time: 15m, alertname: NewCrash}
      - eval_time: 25m
        alertname: NewCrash
        exp_alerts: [{exp_labels: {instance: web-3}, exp_annotations: {summary: web-3 has a new kind of crash}}]
TEST
  debian/usr/bin/promtool test rules test.yaml
}
