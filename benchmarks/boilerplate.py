"""What unlabelled documents do to a model when they have a new footer, or are all nearly the same."""

import random
from collections.abc import Callable, Iterator

from benchmarks.datasets import DataSet, Row, without_labels
from benchmarks.measures import precision_at
from benchmarks.reporting import parser_for, print_table
from benchmarks.running import Model

LATER, COPIES = 1500, 5000
FOOTER = (
    "This message and any attachments are confidential and intended solely for the addressee. If you have "
    "received it in error, please notify the sender and delete it. Acme Holdings Ltd, registered in England, "
    "accepts no liability for viruses."
)


def signed(row: Row) -> Row:
    return row | {"text": f"{row['text']} {FOOTER}"}


# By title: what comes in place of the later documents, and how the test documents then look
STREAMS: dict[str, tuple[Callable[[list[Row]], list[Row]], Callable[[Row], Row]]] = {
    "as before": (list, dict),
    "a footer on each": (lambda rows: [*map(signed, rows)], signed),
    "a footer on 2%": (lambda rows: [row if n % 50 else signed(row) for n, row in enumerate(rows)], signed),
    f"{COPIES:,} near-copies of one": (
        lambda rows: [{"text": f"{rows[0]['text']} {number}"} for number in range(COPIES)],
        dict,
    ),
}


def measure(data: DataSet, regime: str) -> Iterator[list[str]]:
    rows = random.Random(0).sample(events := list(data.events(regime, 0)), len(events))
    for title, (stream, dressed) in STREAMS.items():
        with Model() as model:
            model.train(rows[:-LATER], "--taxonomy", data.taxonomy, "--scorer", "linear")
            model.train(stream([*map(without_labels, rows[-LATER:])]), "--in-order", "--scorer", "auto")
            predictions = model.predict(map(dressed, data.test))
        abstained = 100 * sum(not each["assigned"] for each in predictions) / len(predictions)
        figures = precision_at(1, data.test, predictions), abstained
        yield [f"{data.folder.name}, {regime}", title, *(f"{figure:.1f}" for figure in figures)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=["clinc150"])
    parser.add_argument("--regimes", nargs="+", default=["few:10", "full"])
    arguments = parser.parse_args()
    sets = [DataSet(arguments.data / name) for name in arguments.sets]
    print_table(
        ["data set", "the unlabelled documents that follow", "top label right", "abstained"],
        (row for data in sets for regime in arguments.regimes for row in measure(data, regime)),
    )


if __name__ == "__main__":
    main()
