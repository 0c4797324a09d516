# Prometheus rules. docs/runbook.md has an entry for each alert, and rules.test.yaml a test.
# They cover every scrape job with "stream-xml" in its name. One job is one model.
groups:
  - name: stream-xml.records
    rules:
      - record: job:stream_xml_events:rate5m
        expr: |
          sum by (namespace, job, outcome) (rate(stream_xml_events_total{job=~".*stream-xml.*"}[5m]))
      - record: job:stream_xml_dead_letters:ratio_rate5m
        expr: |
          sum by (namespace, job) (rate(stream_xml_events_total{job=~".*stream-xml.*", outcome="dead_letter"}[5m]))
          / (sum by (namespace, job) (rate(stream_xml_events_total{job=~".*stream-xml.*"}[5m])) > 0)
      - record: job:stream_xml_prediction_latency_seconds:p99_5m
        expr: |
          histogram_quantile(0.99,
            sum by (namespace, job, le) (rate(stream_xml_prediction_latency_seconds_bucket{job=~".*stream-xml.*"}[5m])))
      - record: job:stream_xml_right:ratio_rate30m
        expr: |
          sum by (namespace, job, depth) (rate(stream_xml_judgements_total{job=~".*stream-xml.*", verdict="right"}[30m]))
          / (sum by (namespace, job, depth) (rate(stream_xml_judgements_total{job=~".*stream-xml.*", verdict!="unjudged"}[30m])) > 0)

  - name: stream-xml.alerts
    rules:
      - alert: StreamXmlLearnerDown
        expr: |
          max by (namespace, job) (max_over_time(stream_xml_retained_documents{job=~".*stream-xml.*"}[1d]))
          unless max by (namespace, job) (stream_xml_retained_documents{job=~".*stream-xml.*"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No learner is running."
          runbook: docs/runbook.md#streamxmllearnerdown
      - alert: StreamXmlProcessDown
        expr: |
          max by (namespace, job, instance) (up{job=~".*stream-xml.*"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/runbook.md#streamxmlprocessdown
      - alert: StreamXmlNotReady
        expr: |
          max by (namespace, job, instance) (stream_xml_ready{job=~".*stream-xml.*"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its /readyz says why."
          runbook: docs/runbook.md#streamxmlnotready
      - alert: StreamXmlNoPredictions
        # Either a process has events waiting in its own partitions, or a learner that has caught up
        # reads documents for which no process predicts.
        expr: |
          max by (namespace, job, instance) (increase(stream_xml_predictions_total{job=~".*stream-xml.*"}[5m])) == 0
          and (
            max by (namespace, job, instance) (min_over_time(stream_xml_predictor_lag_messages{job=~".*stream-xml.*"}[5m])) > 0
            or max by (namespace, job, instance) (min_over_time(stream_xml_lag_messages{job=~".*stream-xml.*"}[5m])) > 0
          )
          or
          sum by (namespace, job) (increase(stream_xml_predictions_total{job=~".*stream-xml.*"}[15m])) == 0
          and sum by (namespace, job) (increase(stream_xml_evidence_events_total{job=~".*stream-xml.*"}[10m]))
            - sum by (namespace, job) (increase(stream_xml_feedback_events_total{job=~".*stream-xml.*", outcome="joined"}[10m])) > 0.5
          and max by (namespace, job) (max_over_time(stream_xml_lag_messages{job=~".*stream-xml.*"}[10m])) < 10000
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Events are waiting, but nothing is predicted."
          runbook: docs/runbook.md#streamxmlnopredictions
      - alert: StreamXmlRequestsFailing
        expr: |
          sum by (namespace, job, route) (rate(stream_xml_http_requests_total{job=~".*stream-xml.*", status=~"429|5.."}[5m]))
          / sum by (namespace, job, route) (rate(stream_xml_http_requests_total{job=~".*stream-xml.*"}[5m])) > 0.05
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "Over 5% of the requests to {{ $labels.route }} are turned away."
          runbook: docs/runbook.md#streamxmlrequestsfailing
      - alert: StreamXmlCheckpointsFailing
        expr: |
          sum by (namespace, job) (increase(stream_xml_checkpoints_total{job=~".*stream-xml.*", outcome="failed"}[5m])) > 0
          unless sum by (namespace, job) (increase(stream_xml_checkpoints_total{job=~".*stream-xml.*", outcome="published"}[5m])) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No snapshot can be saved."
          runbook: docs/runbook.md#streamxmlcheckpointsfailing
      - alert: StreamXmlStoreDamaged
        expr: |
          max by (namespace, job) (
            stream_xml_store_damage_found{job=~".*stream-xml.*"} > 0
            unless stream_xml_store_damage_found{job=~".*stream-xml.*"} == stream_xml_store_damage_found{job=~".*stream-xml.*"} offset 1h
          )
        labels:
          severity: critical
        annotations:
          summary: "A file in the store was damaged or deleted."
          runbook: docs/runbook.md#streamxmlstoredamaged
      - alert: StreamXmlFallingBehind
        expr: |
          max by (namespace, job) (stream_xml_shedding_level{job=~".*stream-xml.*"}) > 0
          unless on (namespace, job) (
            min_over_time(stream_xml_lag_messages{job=~".*stream-xml.*"}[5m]) < 1e6
            and on (namespace, job) stream_xml_build_info{job=~".*stream-xml.*", role="learner"}
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The learner lags, and sheds work."
          runbook: docs/runbook.md#streamxmlfallingbehind
      - alert: StreamXmlSlowPredictions
        expr: |
          job:stream_xml_prediction_latency_seconds:p99_5m{job=~".*stream-xml.*"} > 30
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "One prediction in a hundred takes over {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#streamxmlslowpredictions
      - alert: StreamXmlDeadLetters
        expr: |
          job:stream_xml_dead_letters:ratio_rate5m{job=~".*stream-xml.*"} > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are refused."
          runbook: docs/runbook.md#streamxmldeadletters
      - alert: StreamXmlLateLabelsStuck
        expr: |
          min by (namespace, job) (min_over_time(stream_xml_sought_feedback_events{job=~".*stream-xml.*"}[5m])) > 0
          and sum by (namespace, job) (increase(stream_xml_recalled_documents_total{job=~".*stream-xml.*"}[5m])) == 0
          and sum by (namespace, job) (increase(stream_xml_feedback_events_total{job=~".*stream-xml.*", outcome="missed"}[5m])) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Late labels wait for documents that cannot be fetched."
          runbook: docs/runbook.md#streamxmllatelabelsstuck
      - alert: StreamXmlStalePredictor
        expr: |
          max by (namespace, job) (stream_xml_model_version{job=~".*stream-xml.*"})
          - min by (namespace, job) (stream_xml_model_version{job=~".*stream-xml.*"}) > 10
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A predictor is {{ $value }} versions behind."
          runbook: docs/runbook.md#streamxmlstalepredictor
      - alert: StreamXmlLabelCap
        expr: |
          max by (namespace, job) (stream_xml_model_labels{job=~".*stream-xml.*"}
            / stream_xml_model_max_labels{job=~".*stream-xml.*"}) > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The model has {{ $value | humanizePercentage }} of the labels that it may have."
          runbook: docs/runbook.md#streamxmllabelcap
      - alert: StreamXmlRebuildsFailing
        expr: |
          sum by (namespace, job) (increase(stream_xml_rebuilds_total{job=~".*stream-xml.*", outcome="failed"}[3h])) > 1.5
          unless sum by (namespace, job) (increase(stream_xml_rebuilds_total{job=~".*stream-xml.*", outcome!="failed"}[3h])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Rebuilds fail, so the rebuilt scorers grow stale."
          runbook: docs/runbook.md#streamxmlrebuildsfailing
      - alert: StreamXmlAnswersHeld
        # For an hour after a run begins. The newest run's alert lasts while answers are still being held.
        expr: |
          time() - max by (namespace, job, source, labels)
            (stream_xml_last_quarantine_timestamp_seconds{job=~".*stream-xml.*"}) < 3600
          or
          topk by (namespace, job) (1, max by (namespace, job, source, labels)
            (stream_xml_last_quarantine_timestamp_seconds{job=~".*stream-xml.*"}))
          and on (namespace, job) sum by (namespace, job) (
            increase(stream_xml_held_answers_total{job=~".*stream-xml.*"}[1h])
            - increase(stream_xml_released_answers_total{job=~".*stream-xml.*"}[1h])
          ) > 20
        labels:
          severity: warning
        annotations:
          summary: "Answers from {{ $labels.source }} contradict the model, and are held. They name: {{ $labels.labels }}."
          runbook: docs/runbook.md#streamxmlanswersheld
      - alert: StreamXmlQualityDrift
        # A run that is still held explains the drop, and has its own alert.
        expr: |
          time() - max by (namespace, job, signal, moved)
            (stream_xml_last_drift_timestamp_seconds{job=~".*stream-xml.*", signal="quality"}) < 1800
          unless on (namespace, job) (
            ALERTS{alertname="StreamXmlAnswersHeld"}
            and on (namespace, job) sum by (namespace, job) (
              increase(stream_xml_held_answers_total{job=~".*stream-xml.*"}[1h])
              - increase(stream_xml_released_answers_total{job=~".*stream-xml.*"}[1h])
            ) > 20
          )
        labels:
          severity: warning
        annotations:
          summary: "Quality has dropped. {{ $labels.moved }}"
          runbook: docs/runbook.md#streamxmlqualitydrift
      - alert: StreamXmlInputDrift
        expr: |
          time() - max by (namespace, job, signal, moved)
            (stream_xml_last_drift_timestamp_seconds{job=~".*stream-xml.*", signal!="quality"}) < 1800
        labels:
          severity: info
        annotations:
          summary: "Drift in {{ $labels.signal }}. {{ $labels.moved }}"
          runbook: docs/runbook.md#streamxmlinputdrift
      - alert: StreamXmlLabelsStopped
        expr: |
          sum by (namespace, job) (increase(stream_xml_evidence_events_total{job=~".*stream-xml.*", kind!="none"}[1h])) == 0
          and sum by (namespace, job) (increase(stream_xml_evidence_events_total{job=~".*stream-xml.*", kind="none"}[1h])) > 0
          and sum by (namespace, job) (increase(stream_xml_evidence_events_total{job=~".*stream-xml.*", kind!="none"}[1d])) > 240
        labels:
          severity: info
        annotations:
          summary: "Documents come, but no label has for an hour. Quality is unknown."
          runbook: docs/runbook.md#streamxmllabelsstopped
