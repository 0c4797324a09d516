"""Which columns of a table hold the text, the labels, the features and the id."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from stream_xml.errors import UsageError
from stream_xml.readers.cells import cell_text
from stream_xml.readers.rows import Options
from stream_xml.readers.sample import Sample, indicated
from stream_xml.readers.tagged_sheet import added_columns
from stream_xml.settings import FeatureColumn, Layout, Levels, feature_columns


class Columns(NamedTuple):
    text: list[int]
    labels: list[int]  # coarse to fine
    id: int | None
    separator: str  # between several labels in the finest column
    more_labels: list[int]  # which continue the finest column
    indicators: dict[int, str]  # columns of yes and no, each with the label that it stands for
    answer: int | None  # a yes or a no to the row's labels
    features: Sequence[int] = ()
    levels: Sequence[int] = ()  # which hold a label or its path, even where the labels are not read

    @property
    def evidence(self) -> list[int]:
        return [*self.labels, *self.more_labels, *self.indicators]

    @property
    def used(self) -> set[int | None]:
        return {*self.text, *self.evidence, *self.features, self.id, self.answer}


def choose_columns(
    file: str,
    header: list[str],
    sample: Sequence[Sequence[Any]],
    options: Options,
    *,
    needs_text: bool = True,
) -> Columns:
    """What the user named, else what the model was trained with, else a guess where that is plain."""
    table = Sample(file, header, sample)
    text = [i for name in options.text_columns for i in table.find(name)]
    labels = [i for name in options.label_columns for i in table.find(name)]
    if both := set(text) & set(labels):
        raise UsageError(f'{file}: "{header[min(both)]}" cannot be both the text and the label.')
    layout = closest_layout(header, options)
    has_same_text = table.fit(layout)[0]
    id_column = table.remembered(layout.id, has_same_text) if options.id_column is None else options.id_column
    answer_column = options.answer_column
    if answer_column is None and not labels:
        answer_column = table.remembered(layout.answer, has_same_text)
    id_, answer = table.find_one(id_column), table.find_one(answer_column)
    features = _features(file, table, header, options, {*text, *labels})
    old_labels = [i for i in table.present(layout.labels) if i not in (*text, *features)]
    taken = {*text, *labels, *features, id_, answer, *added_columns(header).values()}
    free = [i for i in range(len(header)) if i not in taken]

    def recalled(old: Sequence[str], guess: list[int]) -> list[int]:
        """The guess stands if it adds new columns to the remembered ones, or if some of those are gone."""
        found = [i for i in table.present(old) if i in free]
        if not (old and all(map(table.matching, old))):
            return found if set(guess) <= set(found) else guess
        guess = [i for i in guess if header[i] not in layout.left_out]
        return guess if set(guess) > set(found) or not found else found

    if id_column is None:
        id_ = table.guess_id([i for i in free if i not in (*old_labels, *table.present(layout.text))])
        free = [i for i in free if i != id_]
    if not text and needs_text:
        text = recalled(layout.text, table.guess_text([i for i in free if i not in old_labels]))
        free = [i for i in free if i not in text]
    if id_column is None and id_ is None and free[:1] == [0] and table.has_variants(0, text):
        id_ = free.pop(0)
    must_exist = options.labels != "optional" and not any(header[i] in layout.left_out for i in free)
    if not labels and options.labels != "ignored":
        labels = recalled(layout.labels, table.guess_labels(free, must_exist))
    levels = labels
    if not labels:
        levels = [i for i in table.present(layout.levels.names) if i in free]
        levels = levels if old_labels else table.guess_labels(free, must_exist)
    others = [i for i in free if table.names[i] and i not in labels]
    if needs_text and not text:
        # Features alone would take the place of a known document's text.
        is_content = bool(features) and not layout.text and not table.has_prose(others)
        needs_text, features = not is_content, features * is_content
    is_feedback = options.labels == "wanted" and id_ is not None and labels
    if answer_column is None and labels:
        answer = table.guess_answer(others)
    missing = ["text"] * (needs_text and not text and not (is_feedback and set(others) <= {answer}))
    missing += ["labels"] * (not labels and options.needs_labels)
    if missing:
        raise UsageError(
            f"{file}: it is not plain which columns hold the {' and the '.join(missing)}. {table}\n"
            "Name them with --text-column NAME and --label-column NAME (repeat it for the levels of a "
            "taxonomy, or for a column for each label). --id-column NAME is optional."
        )
    if table.are_indicators(labels):
        return Columns(text, [], id_, "", [], {i: indicated(header[i]) for i in labels}, None, features)
    more = table.continuing(labels)
    labels = [i for i in labels if i not in more]
    levels = [] if answer is not None or table.continuing(levels) or table.are_indicators(levels) else levels
    separator = options.label_separator
    if separator is None and labels:
        separator = table.guess_separator(labels[-1], layout.separator if labels[-1] in old_labels else None)
    return Columns(text, labels, id_, separator or "", more, {}, answer, features, levels)


def closest_layout(header: list[str], options: Options) -> Layout:
    return max(options.layouts, key=Sample("", header, ()).fit, default=Layout())


def _features(file: str, table: Sample, header: list[str], options: Options, taken: set[int]) -> list[int]:
    named = [i for name in options.feature_columns if name for i in table.find(name)]
    if both := taken.intersection(named):
        raise UsageError(f'{file}: "{header[min(both)]}" cannot be a feature, and the text or the label too.')
    known = () if "" in options.feature_columns else feature_columns(options.layouts)
    return sorted({*named, *table.present(column.name for column in known)} - taken)


def missing_columns(header: list[str], columns: Columns, options: Options) -> list[str]:
    """Those that the model was trained with. A table that shares none of its text columns is another kind."""
    table = Sample("", header, ())
    layout = closest_layout(header, options)
    texts = layout.text if table.present(layout.text) and not options.text_columns else ()
    known = () if "" in options.feature_columns else feature_columns(options.layouts)
    wanted = [*texts, *(column.name for column in known)] if columns.text or columns.features else []
    return [name for name in wanted if not table.matching(name)]


def layout_of(
    columns: Columns,
    levels: Levels,
    features: Iterable[FeatureColumn],
    header: list[str],
    sample: Sequence[Sequence[Any]],
    options: Options,
) -> Layout | None:
    """What a model that learns from the table remembers. A flag stays in force until another overrules it."""
    has_header = header[0] != "1"  # without one, the next file is better guessed afresh
    teaches = columns.evidence or options.labels == "optional"
    if not (columns.features or (columns.text and teaches and (has_header or options.text_columns))):
        return None

    def names(chosen: Iterable[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(header[i] for i in chosen))

    def first_given(*choices: str | None) -> str | None:
        return next((choice for choice in choices if choice is not None), None)

    text, labels, used = names(columns.text), names(columns.evidence), columns.used
    old = next((old for old in options.layouts if set(old.text) <= set(text)), Layout())
    is_chosen = options.text_columns or options.label_columns or options.labels == "optional"
    left_out = (i for i in range(len(header)) if i not in used and any(cell_text(row[i]) for row in sample))
    old_separator = old.separator if old.labels == labels or not labels else None
    return Layout(
        text=text,
        labels=labels or old.labels,
        left_out=names(left_out)[:200] if is_chosen else old.left_out,
        id=first_given(options.id_column, old.id),
        answer=first_given(options.answer_column, old.answer),
        separator=first_given(options.label_separator, columns.separator or None, old_separator),
        levels=levels if columns.levels or not labels else Levels(),
        features=tuple({each.name: each for each in (*feature_columns(options.layouts), *features)}.values()),
    )
