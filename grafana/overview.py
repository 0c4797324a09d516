"""The dashboard "Overview"."""

from grafana.frame import dashboard
from grafana.panels import BAD, FAIR, GOOD, figure, graph, note
from grafana.quality import QUALITY, accuracy_by_depth, drift_scores, drifts, held_answers, held_runs
from grafana.queries import LATELY, accuracy, quantiles, rate, ratio

ADVICE = """\
| If you see | It means | Do this |
|---|---|---|
| Not ready | Kafka, a topic or the store cannot be used | `/readyz` says which; so does `stream-xml doctor` |
| Lag that grows | The learner is too slow | Lower `model.replay`, or split off predictors |
| Dead letters | Events are refused | `stream-xml dead-letters list` |
| An old snapshot | The store is full or out of reach | Mend it before the learner restarts |
| Quality unknown | No label has come lately | Check the producers of feedback |
| Held answers | A run of labels contradicts the model | Read them: `stream-xml answers list --status held` |
| Drift in words or confidence | The texts have changed | Read the words named; label some new documents |
| Drift in novelty | Documents fit no label | See which label is missing: `stream-xml discover` |
| Drift in shares | A branch is more or less common | Usually nothing: the learner follows it |
| Drift in quality | Labels contradict the model | If they are wrong: `stream-xml answers undo` |

Each alert has an entry in `docs/runbook.md`.
"""


def overview():
    working = [
        figure(
            "Ready",
            "Whether every process of this model is ready. One that Prometheus cannot reach is not.",
            "min(stream_xml_ready or up == 0)",
            "none",
            {0: BAD, 1: GOOD},
            {0: "no", 1: "yes"},
        ),
        figure(
            "Predictions", "A second, over five minutes.", rate("predictions_total", window="5m"), "suffix:/s"
        ),
        figure(
            "Lag",
            "Messages that the learner has yet to read. By default it sheds replay from 100,000.",
            "max(stream_xml_lag_messages)",
            "short",
            {0: GOOD, 10_000: FAIR, 100_000: BAD},
        ),
        figure(
            "Shedding",
            "Work that the learner leaves out to catch up. It never sheds a label.",
            "max(stream_xml_shedding_level)",
            "none",
            {0: GOOD, 1: FAIR, 2: BAD},
            {0: "nothing", 1: "replay", 2: "unlabelled"},
        ),
        figure(
            "Refused",
            "The share of messages that became dead letters, over fifteen minutes.",
            ratio('events_total{outcome="dead_letter"}', "events_total", window=LATELY),
            "percentunit",
            {0: GOOD, 0.001: FAIR, 0.01: BAD},
        ),
        figure(
            "Last snapshot",
            "How long ago the learner saved. It saves only after a change, so this grows on an idle topic.",
            "time() - max(stream_xml_last_checkpoint_timestamp_seconds)",
            "s",
            {0: GOOD, 600: FAIR},
        ),
        graph(
            "Events",
            "Messages a second, by what became of them. Shed ones had no label, and were not learned from.",
            {"{{outcome}}": rate("events_total", "outcome")},
            "suffix:/s",
            stacked=True,
        ),
        graph(
            "Latency",
            "From a document's message time until its prediction is handed to Kafka.",
            quantiles("prediction_latency_seconds"),
            "s",
        ),
        graph(
            "Dead letters",
            "Refused events a second, by cause. `stream-xml dead-letters list` shows them.",
            {"{{cause}}": f"{rate('dead_letters_total', 'cause')} > 0"},
            "suffix:/s",
            stacked=True,
        ).no_value("None"),
        graph(
            "Late labels",
            "Documents a second that were brought back for a label, and feedback that found no document.",
            {
                "brought back": rate("recalled_documents_total"),
                "not found": rate('feedback_events_total{outcome="missed"}'),
            },
            "suffix:/s",
        ),
        graph(
            "Labels that wait for a search",
            "Their documents are being fetched. At 50,000 the learner stops reading.",
            {"labels": "max(stream_xml_sought_feedback_events)"},
            "short",
        ),
        graph(
            "Archive",
            "At `learner.archive_megabytes` it gives up its oldest documents.",
            {"size": "max(stream_xml_archive_size_bytes)"},
            "bytes",
        ),
        graph(
            "HTTP requests",
            "Requests a second on `api.port`, by status. 429 and 503 mean that they were turned away.",
            {"{{status}}": f"{rate('http_requests_total', 'status')} > 0"},
            "suffix:/s",
            12,
            stacked=True,
        ).no_value("None"),
        graph(
            "HTTP latency",
            "From the headers of a request to `/v1/predict` until its answer.",
            quantiles("http_request_seconds", '{route="/v1/predict"}'),
            "s",
            12,
        ).no_value("None"),
    ]
    right = [
        figure(
            "Top label right",
            "Of the predictions that a label judged in the last fifteen minutes. Unknown if there were none.",
            accuracy("judgements_total", window=LATELY, only='depth="leaf", '),
            "percentunit",
            QUALITY,
        ).height(8),
        figure(
            "Assigned",
            "The share of documents that were given a label, over fifteen minutes. On the rest it abstained.",
            ratio("assigned_predictions_total", "predictions_total", window=LATELY),
            "percentunit",
        ).height(8),
        accuracy_by_depth(16),
    ]
    return dashboard(
        "overview",
        "Overview",
        "Is it working, is it right, what changed, and what to do.",
        {
            "Is it working?": working,
            "Is it right?": right,
            "Are labels being held?": [held_answers(10), held_runs(14)],
            "What changed?": [drift_scores(10), drifts(14)],
            "What to do": [note("From symptom to remedy", "The runbook, in short.", ADVICE)],
        },
    )
