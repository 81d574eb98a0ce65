# For promtool test rules. The line "well" must raise nothing, and the line "ill" everything.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="limeline",line="well"}', values: 1x15}
      - {series: 'up{job="limeline",line="ill"}', values: 0x15}
      - {series: 'limeline_running{line="well"}', values: 1x13 0 1}
      - {series: 'limeline_running{line="ill"}', values: 0x15}
      - {series: 'limeline_alarm{line="well",alarm="light_changed"}', values: 0x15}
      - {series: 'limeline_alarm{line="ill",alarm="light_changed"}', values: 1x15}
      - {series: 'limeline_decisions_total{line="well",lane="0",verdict="accept"}', values: 0+100x15}
      - {series: 'limeline_decisions_total{line="well",lane="0",verdict="uninspected"}', values: 0+2x15}
      - {series: 'limeline_decisions_total{line="well",lane="1",verdict="uninspected"}', values: 0x15}
      - {series: 'limeline_decisions_total{line="ill",lane="0",verdict="accept"}', values: 0+100x15}
      - {series: 'limeline_decisions_total{line="ill",lane="0",verdict="uninspected"}', values: 0+10x15}
      - {series: 'limeline_frames_total{line="well"}', values: 0+1800x15}
      - {series: 'limeline_frames_total{line="ill"}', values: 0+1500x15}
      - {series: 'limeline_dropped_frames_total{line="well"}', values: 0+5x15}
      - {series: 'limeline_dropped_frames_total{line="ill"}', values: 0+300x15}
      - {series: 'limeline_decisions_lost_total{line="well"}', values: 3x15}
      - {series: 'limeline_decisions_lost_total{line="ill"}', values: 0x10 1x4}
      - {series: 'limeline_restarts_total{line="well"}', values: 0x10 1x4}
      - {series: 'limeline_restarts_total{line="ill"}', values: 0+1x15}
      - {series: 'limeline_disk_free_bytes{line="well"}', values: 5000000000x15}
      - {series: 'limeline_disk_free_bytes{line="ill"}', values: 500000000x15}
    promql_expr_test:
      - expr: count by (line, alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{line="ill",alertname="LimelineUnreachable"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineNotSorting"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineAlarm"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineUninspected"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineDroppingFrames"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineDecisionsLost"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineRestarting"}', value: 1}
          - {labels: '{line="ill",alertname="LimelineDiskLow"}', value: 1}
