groups:
  - name: limeline
    rules:
      - alert: LimelineUnreachable
        expr: up{job="limeline"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.line }} does not answer. Check the network, the token and edge-web."

      # Over a window, so that a fault which comes and goes, or changes its cause, is still found.
      - alert: LimelineNotSorting
        expr: avg_over_time(limeline_running[2m]) < 0.5
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.line }} is not sorting. Its page shows why."

      - alert: LimelineAlarm
        expr: limeline_alarm == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }} has the alarm {{ $labels.alarm }}. Its page says what to do."

      - alert: LimelineUninspected
        expr: |
          sum without (verdict) (rate(limeline_decisions_total{verdict="uninspected"}[5m]))
            / sum without (verdict) (rate(limeline_decisions_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the fruit in lane {{ $labels.lane }} of {{ $labels.line }} are not inspected. Check the feed."

      - alert: LimelineDroppingFrames
        expr: rate(limeline_dropped_frames_total[5m]) > 0.05 * rate(limeline_frames_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }} is too slow for its camera. Run edge-doctor."

      - alert: LimelineDecisionsLost
        expr: increase(limeline_decisions_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Decisions of {{ $labels.line }} were lost on the bus. Check the network and the box's load."

      - alert: LimelineRestarting
        expr: increase(limeline_restarts_total[15m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "edge-run keeps restarting on {{ $labels.line }}. Read its log."

      - alert: LimelineDiskLow
        expr: limeline_disk_free_bytes < 1e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }} has under 1 GB of disk left. Free some, or lower records.max_mb."
