# Sample Prometheus rules for the master's metrics in minions.md. Masters that share a view report
# the same counts, hence max().
groups:
  - name: holdfast-fleet
    rules:
      - alert: HoldfastMinionsLost
        expr: max by (job, reason) (holdfast_master_minions_down{reason=~"silent|closed"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} minions went without a goodbye: salt-run holdfast.minions state=down"

      - alert: HoldfastMinionsNotBack
        expr: max by (job, reason) (holdfast_master_minions_down{reason=~"reboot|upgrade"}) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} minions are not back from their {{ $labels.reason }}"

      - alert: HoldfastMasterHearsNobody
        expr: max by (job, reason) (holdfast_master_minions_unknown{reason=~"master_cut_off|master_stalled"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A master cannot tell whether {{ $value }} minions are up: {{ $labels.reason }}"

      - alert: HoldfastDuplicate
        expr: max by (job) (holdfast_master_minion_problems{problem="duplicate"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} ids are each used by several machines: salt-run holdfast.minions problem=duplicate"

      - alert: HoldfastMinionProblems
        expr: max by (job, problem) (holdfast_master_minion_problems{problem!="duplicate"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} minions need a look: salt-run holdfast.minions problem={{ $labels.problem }}"

      - alert: HoldfastViewStale
        expr: time() - holdfast_master_report_time_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: "The holdfast engine on {{ $labels.instance }} has stopped, and so have these alerts"
