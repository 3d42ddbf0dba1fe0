# Sample Prometheus rules for the metrics in monitoring.md.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        # A daemon that was killed cannot say so: its file only grows old.
        expr: holdfast_up == 0 or time() - holdfast_metrics_timestamp_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "holdfast is not running on {{ $labels.minion }}"

      - alert: HoldfastGroupLost
        expr: max by (instance, minion, group) (holdfast_master_connected) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.minion }} has no master of {{ $labels.group }}: run holdfast doctor"

      - alert: HoldfastDroppingJobs
        # One stray publish clears by itself after 5 minutes.
        expr: holdfast_master_dropping_publishes == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.minion }} drops the jobs of {{ $labels.master }}: run holdfast doctor"

      - alert: HoldfastKeyTrouble
        expr: holdfast_master_reason{reason=~"key_rejected|key_file_error|master_key_mismatch|unsupported_algorithm"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.minion }} and {{ $labels.master }}: {{ $labels.reason }}"

      - alert: HoldfastFlapping
        expr: increase(holdfast_master_disconnects_total[1h]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.minion }} keeps losing {{ $labels.master }}: see holdfast history"

      - alert: HoldfastSpoolNotDurable
        expr: holdfast_spool_durable == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.minion }} cannot write results to disk"

      - alert: HoldfastBacklogOld
        expr: holdfast_spool_oldest_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "Results on {{ $labels.minion }} have waited for over an hour"

      - alert: HoldfastWorkerBroken
        expr: holdfast_worker_state{state=~"missing|failed"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.minion }} cannot run Salt's Python, and so no states"

      - alert: HoldfastJobRunsLong
        expr: holdfast_jobs_running_long > 0
        labels: {severity: warning}
        annotations:
          summary: "A job on {{ $labels.minion }} has run far longer than is usual"

      - alert: HoldfastConfigRefused
        expr: holdfast_config_ok == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.minion }} refused its config, and runs on the last good one: see holdfast status"
