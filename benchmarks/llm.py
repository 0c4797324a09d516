"""What `ask` makes of a simulated language model that is often wrong, served on loopback."""

import json
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.datasets import DataSet, Row, without_labels
from benchmarks.labelling import accuracy
from benchmarks.reporting import parser_for, print_table, with_spread
from benchmarks.running import Model

RIGHT, ASKED, NEAR = 0.8, 0.1, 3


def nearest_labels(rows: list[Row]) -> dict[str, list[str]]:
    """By label: the others, from the one whose documents are most like its own."""
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(row["text"] for row in rows)
    labels, owners = np.unique([row["labels"][0] for row in rows], return_inverse=True)
    centroids = normalize(np.eye(len(labels))[:, owners] @ vectors)
    return {own[0]: own[1:] for own in labels[np.argsort(-centroids @ centroids.T)].tolist()}


def simulated(rows: list[Row], seed: int) -> Callable[[Row], str]:
    """It settles on the true label or a near one, and says none if that is not offered."""
    truth, near = {row["text"].strip(): row["labels"][0] for row in rows}, nearest_labels(rows)

    def reply(asked: Row) -> str:
        label, draws = truth[asked["document"]], random.Random(f"{seed} {asked['document']}")
        label = label if draws.random() < RIGHT else draws.choice(near[label][:NEAR])
        return label if any(option["name"] == label for option in asked["labels"]) else "none"

    return reply


@contextmanager
def serving(reply: Callable[[Row], str]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            content = json.dumps({"label": reply(json.loads(request["messages"][-1]["content"]))})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def asked(data: DataSet, seeds: int, encoder: str) -> list[str]:
    truth, budget = {row["id"]: row["labels"] for row in data.train}, round(ASKED * len(data.train))
    flags = ("--task", "single", "--taxonomy", data.taxonomy, *(("--encoder", encoder) * (encoder != "none")))
    figures = []
    for seed in range(seeds):
        with Model() as model, serving(simulated(data.train, seed)) as url:
            model.train(map(without_labels, data.train), *flags, "--seed", seed)
            before = accuracy(model, data.test)
            answers = model.run("ask", "--url", url, "--llm", "simulated", "--budget", budget)
            right = 100 * np.mean([answer.get("labels") == truth[answer["id"]] for answer in answers])
            figures.append((right, before, accuracy(model, data.test)))
    return [data.folder.name, encoder, f"{budget:,}", *map(with_spread, zip(*figures, strict=True))]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=["banking77"])
    parser.add_argument("--encoders", nargs="+", default=["none", "auto"])
    arguments = parser.parse_args()
    sets = [DataSet(arguments.data / name) for name in arguments.sets]
    print_table(
        ["data set", "encoder", "asked", "answers that are right", "model before", "model after"],
        (asked(data, arguments.seeds, encoder) for data in sets for encoder in arguments.encoders),
    )


if __name__ == "__main__":
    main()
