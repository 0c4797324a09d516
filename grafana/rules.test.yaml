# promtool test rules grafana/rules.test.yaml
# The job stream-xml-well has a harmless look-alike of a fault, and must raise nothing.
rule_files:
  - rules.yaml

tests:
  - name: a learner that is gone, but not one that restarted under another name
    interval: 1m
    input_series:
      - series: 'stream_xml_retained_documents{job="stream-xml"}'
        values: 9x5 stale
      - series: 'stream_xml_retained_documents{job="stream-xml-well", instance="old"}'
        values: 9x5 stale
      - series: 'stream_xml_retained_documents{job="stream-xml-well", instance="new"}'
        values: _x7 9x20
    alert_rule_test:
      - {alertname: StreamXmlLearnerDown, eval_time: 8m}
      - alertname: StreamXmlLearnerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical}
            exp_annotations:
              summary: "No learner is running."
              runbook: docs/runbook.md#streamxmllearnerdown

  - name: a process that does not answer, but not another service's
    interval: 1m
    input_series:
      - series: 'up{job="stream-xml", instance="a"}'
        values: 1 0x10
      - series: 'up{job="database", instance="b"}'
        values: 0x10
    alert_rule_test:
      - {alertname: StreamXmlProcessDown, eval_time: 3m}
      - alertname: StreamXmlProcessDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning, instance: a}
            exp_annotations:
              summary: "a does not answer."
              runbook: docs/runbook.md#streamxmlprocessdown

  - name: a process that stays unready, but not one that is starting
    interval: 1m
    input_series:
      - series: 'stream_xml_ready{job="stream-xml", instance="a"}'
        values: 0x10
      - series: 'stream_xml_ready{job="stream-xml-well", instance="b"}'
        values: 0 0 1x10
    alert_rule_test:
      - {alertname: StreamXmlNotReady, eval_time: 3m}
      - alertname: StreamXmlNotReady
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical, instance: a}
            exp_annotations:
              summary: "a is not ready. Its /readyz says why."
              runbook: docs/runbook.md#streamxmlnotready

  - name: requests that are turned away, but not those that are wrong
    interval: 1m
    input_series:
      - series: 'stream_xml_http_requests_total{job="stream-xml", route="/v1/predict", status="200"}'
        values: 0+90x20
      - series: 'stream_xml_http_requests_total{job="stream-xml", route="/v1/predict", status="429"}'
        values: 0+10x20
      - series: 'stream_xml_http_requests_total{job="stream-xml-well", route="/v1/predict", status="400"}'
        values: 0+90x20
      - series: 'stream_xml_http_requests_total{job="stream-xml-well", route="/v1/predict", status="503"}'
        values: 0+1x20
    alert_rule_test:
      - {alertname: StreamXmlRequestsFailing, eval_time: 5m}
      - alertname: StreamXmlRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical, route: /v1/predict}
            exp_annotations:
              summary: "Over 5% of the requests to /v1/predict are turned away."
              runbook: docs/runbook.md#streamxmlrequestsfailing

  - name: a process that predicts nothing while its events wait, but not a busy or an idle one
    interval: 1m
    input_series:
      - series: 'stream_xml_predictions_total{job="stream-xml", instance="stuck"}'
        values: 7x25
      - series: 'stream_xml_predictor_lag_messages{job="stream-xml", instance="stuck"}'
        values: 3x25
      - series: 'stream_xml_predictions_total{job="stream-xml", instance="all"}'
        values: 7x25
      - series: 'stream_xml_lag_messages{job="stream-xml", instance="all"}'
        values: 3x25
      - series: 'stream_xml_predictions_total{job="stream-xml", instance="busy"}'
        values: 0+9x25
      - series: 'stream_xml_predictor_lag_messages{job="stream-xml", instance="busy"}'
        values: 500x25
      - series: 'stream_xml_predictions_total{job="stream-xml", instance="idle"}'
        values: 7x25
      - series: 'stream_xml_predictor_lag_messages{job="stream-xml", instance="idle"}'
        values: 0x17 2 0x7
    alert_rule_test:
      - {alertname: StreamXmlNoPredictions, eval_time: 4m}
      - alertname: StreamXmlNoPredictions
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical, instance: stuck}
            exp_annotations:
              summary: "Events are waiting, but nothing is predicted."
              runbook: docs/runbook.md#streamxmlnopredictions
          - exp_labels: {job: stream-xml, severity: critical, instance: all}
            exp_annotations:
              summary: "Events are waiting, but nothing is predicted."
              runbook: docs/runbook.md#streamxmlnopredictions

  - name: documents that only the learner reads, but not feedback, nor a backlog that was predicted before
    interval: 1m
    input_series:
      - series: 'stream_xml_predictions_total{job="stream-xml", instance="predictor"}'
        values: 0x25
      - series: 'stream_xml_evidence_events_total{job="stream-xml", kind="leaf"}'
        values: 0+9x25
      - series: 'stream_xml_feedback_events_total{job="stream-xml", outcome="joined"}'
        values: 0+2x25
      - series: 'stream_xml_lag_messages{job="stream-xml", instance="learner"}'
        values: 0x25
      - series: 'stream_xml_predictions_total{job="stream-xml-well", instance="predictor"}'
        values: 0x25
      - series: 'stream_xml_evidence_events_total{job="stream-xml-well", kind="leaf"}'
        values: 0+9x25
      - series: 'stream_xml_feedback_events_total{job="stream-xml-well", outcome="joined"}'
        values: 0+9x25
      - series: 'stream_xml_lag_messages{job="stream-xml-well", instance="learner"}'
        values: 0x25
      - series: 'stream_xml_predictions_total{job="stream-xml-well-behind", instance="predictor"}'
        values: 0x25
      - series: 'stream_xml_evidence_events_total{job="stream-xml-well-behind", kind="leaf"}'
        values: 0+9000x25
      - series: 'stream_xml_feedback_events_total{job="stream-xml-well-behind", outcome="joined"}'
        values: 0x25
      - series: 'stream_xml_lag_messages{job="stream-xml-well-behind", instance="learner"}'
        values: 900000-9000x25
    alert_rule_test:
      - {alertname: StreamXmlNoPredictions, eval_time: 4m}
      - alertname: StreamXmlNoPredictions
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical}
            exp_annotations:
              summary: "Events are waiting, but nothing is predicted."
              runbook: docs/runbook.md#streamxmlnopredictions

  - name: checkpoints that all fail, but not a few among good ones
    interval: 1m
    input_series:
      - series: 'stream_xml_checkpoints_total{job="stream-xml", outcome="failed"}'
        values: 0+12x10
      - series: 'stream_xml_checkpoints_total{job="stream-xml", outcome="published"}'
        values: 3x10
      - series: 'stream_xml_checkpoints_total{job="stream-xml-well", outcome="failed"}'
        values: 0+1x10
      - series: 'stream_xml_checkpoints_total{job="stream-xml-well", outcome="published"}'
        values: 0+2x10
    alert_rule_test:
      - {alertname: StreamXmlCheckpointsFailing, eval_time: 1m}
      - alertname: StreamXmlCheckpointsFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical}
            exp_annotations:
              summary: "No snapshot can be saved."
              runbook: docs/runbook.md#streamxmlcheckpointsfailing

  - name: damage, also if it was found before the first scrape, for an hour
    interval: 1m
    input_series:
      - series: 'stream_xml_store_damage_found{job="stream-xml"}'
        values: 1x70
      - series: 'stream_xml_store_damage_found{job="stream-xml-well"}'
        values: 0x70
    alert_rule_test:
      - {alertname: StreamXmlStoreDamaged, eval_time: 65m}
      - alertname: StreamXmlStoreDamaged
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: critical}
            exp_annotations:
              summary: "A file in the store was damaged or deleted."
              runbook: docs/runbook.md#streamxmlstoredamaged

  - name: shedding that lasts
    interval: 1m
    input_series:
      - series: 'stream_xml_shedding_level{job="stream-xml"}'
        values: 1x20
      - series: 'stream_xml_shedding_level{job="stream-xml-well"}'
        values: 1x10 0x10
      - series: 'stream_xml_lag_messages{job="stream-xml"}'
        values: 150000x20
      - series: 'stream_xml_shedding_level{job="stream-xml-busy"}'
        values: 2x20
      - series: 'stream_xml_lag_messages{job="stream-xml-busy"}'
        values: 150000x20
      - series: 'stream_xml_build_info{job="stream-xml-busy", role="learner"}'
        values: 1x20
    alert_rule_test:
      - {alertname: StreamXmlFallingBehind, eval_time: 10m}
      - alertname: StreamXmlFallingBehind
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "The learner lags, and sheds work."
              runbook: docs/runbook.md#streamxmlfallingbehind

  - name: late labels that wait, where others are joined or name no document
    interval: 1m
    input_series:
      - series: 'stream_xml_sought_feedback_events{job="stream-xml"}'
        values: 40x20
      - series: 'stream_xml_recalled_documents_total{job="stream-xml"}'
        values: 7x20
      - series: 'stream_xml_feedback_events_total{job="stream-xml", outcome="missed"}'
        values: 0x20
      - series: 'stream_xml_sought_feedback_events{job="stream-xml-well"}'
        values: 40x20
      - series: 'stream_xml_recalled_documents_total{job="stream-xml-well"}'
        values: 0+60x20
      - series: 'stream_xml_feedback_events_total{job="stream-xml-well", outcome="missed"}'
        values: 0x20
      - series: 'stream_xml_sought_feedback_events{job="stream-xml-unknown"}'
        values: 40x20
      - series: 'stream_xml_recalled_documents_total{job="stream-xml-unknown"}'
        values: 0x20
      - series: 'stream_xml_feedback_events_total{job="stream-xml-unknown", outcome="missed"}'
        values: 0+60x20
    alert_rule_test:
      - {alertname: StreamXmlLateLabelsStuck, eval_time: 8m}
      - alertname: StreamXmlLateLabelsStuck
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "Late labels wait for documents that cannot be fetched."
              runbook: docs/runbook.md#streamxmllatelabelsstuck

  - name: slow predictions
    interval: 1m
    input_series:
      - series: 'stream_xml_prediction_latency_seconds_bucket{job="stream-xml", le="30.0"}'
        values: 0x30
      - series: 'stream_xml_prediction_latency_seconds_bucket{job="stream-xml", le="300.0"}'
        values: 0+60x30
      - series: 'stream_xml_prediction_latency_seconds_bucket{job="stream-xml", le="+Inf"}'
        values: 0+60x30
      - series: 'stream_xml_prediction_latency_seconds_bucket{job="stream-xml-well", le="30.0"}'
        values: 0+60x30
      - series: 'stream_xml_prediction_latency_seconds_bucket{job="stream-xml-well", le="+Inf"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: StreamXmlSlowPredictions, eval_time: 10m}
      - alertname: StreamXmlSlowPredictions
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "One prediction in a hundred takes over 4m 57s."
              runbook: docs/runbook.md#streamxmlslowpredictions

  - name: many dead letters, but not a few
    interval: 1m
    input_series:
      - series: 'stream_xml_events_total{job="stream-xml", outcome="learned"}'
        values: 0+90x20
      - series: 'stream_xml_events_total{job="stream-xml", outcome="dead_letter"}'
        values: 0+10x20
      - series: 'stream_xml_events_total{job="stream-xml-well", outcome="learned"}'
        values: 0+999x20
      - series: 'stream_xml_events_total{job="stream-xml-well", outcome="dead_letter"}'
        values: 0+1x20
    alert_rule_test:
      - {alertname: StreamXmlDeadLetters, eval_time: 5m}
      - alertname: StreamXmlDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "10% of events are refused."
              runbook: docs/runbook.md#streamxmldeadletters

  - name: a predictor that has stopped following, but not one a version behind
    interval: 1m
    input_series:
      - series: 'stream_xml_model_version{job="stream-xml", instance="learner"}'
        values: 0+2x20
      - series: 'stream_xml_model_version{job="stream-xml", instance="predictor"}'
        values: 0x20
      - series: 'stream_xml_model_version{job="stream-xml-well", instance="learner"}'
        values: 1+2x20
      - series: 'stream_xml_model_version{job="stream-xml-well", instance="predictor"}'
        values: 0+2x20
    alert_rule_test:
      - {alertname: StreamXmlStalePredictor, eval_time: 10m}
      - alertname: StreamXmlStalePredictor
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "A predictor is 40 versions behind."
              runbook: docs/runbook.md#streamxmlstalepredictor

  - name: labels near their cap
    interval: 1m
    input_series:
      - series: 'stream_xml_model_labels{job="stream-xml"}'
        values: 50x4 95x10
      - series: 'stream_xml_model_max_labels{job="stream-xml"}'
        values: 100x15
    alert_rule_test:
      - {alertname: StreamXmlLabelCap, eval_time: 4m}
      - alertname: StreamXmlLabelCap
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "The model has 95% of the labels that it may have."
              runbook: docs/runbook.md#streamxmllabelcap

  - name: rebuilds that keep failing, but not once one has ended well
    interval: 1m
    input_series:
      - series: 'stream_xml_rebuilds_total{job="stream-xml", outcome="failed"}'
        values: 0x10 1x10 2x30
      - series: 'stream_xml_rebuilds_total{job="stream-xml", outcome="rejected"}'
        values: 0x40 1x10
    alert_rule_test:
      - {alertname: StreamXmlRebuildsFailing, eval_time: 15m}
      - alertname: StreamXmlRebuildsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning}
            exp_annotations:
              summary: "Rebuilds fail, so the rebuilt scorers grow stale."
              runbook: docs/runbook.md#streamxmlrebuildsfailing
      - {alertname: StreamXmlRebuildsFailing, eval_time: 45m}

  - name: held answers, for an hour or for as long as more are held
    interval: 1m
    input_series:
      - series: 'stream_xml_last_quarantine_timestamp_seconds{job="stream-xml", source="macro", labels="refund, late"}'
        values: _x5 300x240
      - series: 'stream_xml_last_quarantine_timestamp_seconds{job="stream-xml", source="earlier", labels="crash"}'
        values: -3600x240
      - series: 'stream_xml_held_answers_total{job="stream-xml"}'
        values: 0x5 0+10x100 1000+1x135
      - series: 'stream_xml_released_answers_total{job="stream-xml"}'
        values: 0x106 0+1x135
    alert_rule_test:
      - {alertname: StreamXmlAnswersHeld, eval_time: 2m}
      - alertname: StreamXmlAnswersHeld
        eval_time: 6m
        exp_alerts: &held
          - exp_labels: {job: stream-xml, severity: warning, source: macro, labels: "refund, late"}
            exp_annotations:
              summary: "Answers from macro contradict the model, and are held. They name: refund, late."
              runbook: docs/runbook.md#streamxmlanswersheld
      - {alertname: StreamXmlAnswersHeld, eval_time: 100m, exp_alerts: *held}
      - {alertname: StreamXmlAnswersHeld, eval_time: 180m}

  - name: a drift in quality, for half an hour
    interval: 1m
    input_series:
      - series: 'stream_xml_last_drift_timestamp_seconds{job="stream-xml", signal="quality", moved="refund"}'
        values: _x5 300x60
      - series: 'stream_xml_last_drift_timestamp_seconds{job="stream-xml", signal="words", moved="x"}'
        values: 0x60
    alert_rule_test:
      - {alertname: StreamXmlQualityDrift, eval_time: 2m}
      - alertname: StreamXmlQualityDrift
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning, signal: quality, moved: refund}
            exp_annotations:
              summary: "Quality has dropped. refund"
              runbook: docs/runbook.md#streamxmlqualitydrift
      - {alertname: StreamXmlQualityDrift, eval_time: 40m}

  - name: no drift in quality for a held run, until it is released
    interval: 1m
    input_series:
      - series: 'stream_xml_last_drift_timestamp_seconds{job="stream-xml", signal="quality", moved="refund"}'
        values: _x5 300x60
      - series: 'stream_xml_last_quarantine_timestamp_seconds{job="stream-xml", source="macro", labels="refund"}'
        values: _x5 300x60
      - series: 'stream_xml_held_answers_total{job="stream-xml"}'
        values: 0x4 200x60
      - series: 'stream_xml_released_answers_total{job="stream-xml"}'
        values: 0x15 200x50
    alert_rule_test:
      - {alertname: StreamXmlQualityDrift, eval_time: 10m}
      - alertname: StreamXmlQualityDrift
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: warning, signal: quality, moved: refund}
            exp_annotations:
              summary: "Quality has dropped. refund"
              runbook: docs/runbook.md#streamxmlqualitydrift

  - name: a drift in the input, for half an hour
    interval: 1m
    input_series:
      - series: 'stream_xml_last_drift_timestamp_seconds{job="stream-xml", signal="shares", moved="Billing"}'
        values: _x5 300x60
      - series: 'stream_xml_last_drift_timestamp_seconds{job="stream-xml", signal="quality", moved="x"}'
        values: 0x60
    alert_rule_test:
      - {alertname: StreamXmlInputDrift, eval_time: 2m}
      - alertname: StreamXmlInputDrift
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: info, signal: shares, moved: Billing}
            exp_annotations:
              summary: "Drift in shares. Billing"
              runbook: docs/runbook.md#streamxmlinputdrift
      - {alertname: StreamXmlInputDrift, eval_time: 40m}

  - name: labels that stop, but not where they were always rare
    interval: 1m
    input_series:
      - series: 'stream_xml_evidence_events_total{job="stream-xml", kind="leaf"}'
        values: 0+10x60 600x90
      - series: 'stream_xml_evidence_events_total{job="stream-xml", kind="none"}'
        values: 0+50x150
      - series: 'stream_xml_evidence_events_total{job="stream-xml-well", kind="leaf"}'
        values: 0 1x150
      - series: 'stream_xml_evidence_events_total{job="stream-xml-well", kind="none"}'
        values: 0+50x150
    alert_rule_test:
      - {alertname: StreamXmlLabelsStopped, eval_time: 90m}
      - alertname: StreamXmlLabelsStopped
        eval_time: 130m
        exp_alerts:
          - exp_labels: {job: stream-xml, severity: info}
            exp_annotations:
              summary: "Documents come, but no label has for an hour. Quality is unknown."
              runbook: docs/runbook.md#streamxmllabelsstopped

  - name: quality is unknown once labels stop, and not its last value
    interval: 1m
    input_series:
      - series: 'stream_xml_judgements_total{job="stream-xml", depth="leaf", verdict="right"}'
        values: 0+3x20 60x60
      - series: 'stream_xml_judgements_total{job="stream-xml", depth="leaf", verdict="wrong"}'
        values: 0+1x20 20x60
      - series: 'stream_xml_judgements_total{job="stream-xml", depth="leaf", verdict="unjudged"}'
        values: 0+9x80
    promql_expr_test:
      - expr: round(100 * job:stream_xml_right:ratio_rate30m)
        eval_time: 20m
        exp_samples:
          - {labels: '{job="stream-xml", depth="leaf"}', value: 75}
      - {expr: "job:stream_xml_right:ratio_rate30m", eval_time: 70m, exp_samples: []}

  - name: events a second, over all processes
    interval: 1m
    input_series:
      - series: 'stream_xml_events_total{job="stream-xml", instance="a", outcome="learned"}'
        values: 0+60x10
      - series: 'stream_xml_events_total{job="stream-xml", instance="b", outcome="learned"}'
        values: 0+120x10
    promql_expr_test:
      - expr: round(job:stream_xml_events:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{job="stream-xml", outcome="learned"}', value: 3}
