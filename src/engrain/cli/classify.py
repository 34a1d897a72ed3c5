"""`engrain train`, `eval`, `predict`, `tasks` and `inspect`."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engrain.cli.classify_text import (
    answer_line,
    clipped,
    percent,
    print_evaluation,
    print_facts,
    unknown_phrases,
)
from engrain.cli.common import EXISTING_FILE, Command, json_option, models_option, print_json
from engrain.support.errors import UserError
from engrain.support.output.terminal import printable, table

if TYPE_CHECKING:
    from engrain.classifier import Classifier, Info

_ROWS_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


def _tasks_from(context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from engrain.classifier import find_tasks

    return [task for task in find_tasks(context.params.get("models")) if task.startswith(typed)]


_task_option = click.option(
    "--task", required=True, metavar="NAME", shell_complete=_tasks_from, help="The task's name."
)


def _names(_context: click.Context, _option: click.Parameter, given: str | None) -> list[str]:
    return [name.strip() for name in (given or "").split(",") if name.strip()]


def _names_option(name: str, description: str) -> Callable[[Command], Command]:
    return click.option(name, callback=_names, metavar="A,B", help=description)


@click.command()
@_task_option
@click.option(
    "--data", required=True, type=_ROWS_FILE, help="CSV, JSON Lines, Parquet, xlsx[#SHEET], ..."
)
@click.option("--label", default="label", metavar="COL", help="The column of labels.  [label]")
@_names_option("--features", "The input columns.  [all others]")
@click.option("--val", type=_ROWS_FILE, help="Rows to choose and calibrate on.  [split off]")
@click.option("--weight", metavar="COL", help="A column that says how much each row counts.")
@click.option("--out-of-scope", metavar="LABEL", help="The answer when no other is sure enough.")
@_names_option("--known-labels", "All the labels, so that some may have one row or none.")
@_names_option("--levels", "The labels in order, lowest first.")
@_names_option("--flags", "Yes/no columns to predict, instead of one label.")
@click.option(
    "--head",
    type=click.Choice(["auto", "ordinal", "linear", "network", "trees", "kernel"]),
    default="auto",
    help="`auto` chooses on held-out rows; `linear` is plain logistic regression.",
)
@click.option(
    "--encoder",
    default="auto",
    metavar="NAME",
    help="An ONNX sentence encoder on the hub or in a folder; `none` needs no download.",
)
@click.option(
    "--parser",
    default="auto",
    metavar="FILE",
    help="An edited parser from `inspect --parser`, or `none`.  [learned]",
)
@click.option("--pattern", "patterns", multiple=True, help="A template, like 'took {ms} ms'.")
@click.option("--term", "terms", multiple=True, help="A feature, like 'slow=max(0, ms - 200)'.")
@click.option("--words/--no-words", default=True, help="Read words as well as templates.")
@click.option("--question", type=EXISTING_FILE, help="The System One question it will answer.")
@click.option("--description", default="", help="What the task is for, for the model card.")
@click.option("--seed", default=0, type=click.IntRange(min=0), metavar="N")
@models_option
@json_option
def train_command(
    task: str,
    data: Path,
    label: str,
    features: list[str],
    val: Path | None,
    weight: str | None,
    parser: str,
    terms: Sequence[str],
    question: Path | None,
    models: Path,
    as_json: bool,
    **plain_settings: Any,
) -> None:
    """Train a classifier on labelled rows.

    Columns may be numbers, dates, categories, free text or structured text. The task's old model
    stays until the new one is whole.

    \b
    Example:
      engrain train --task intents --data messages.csv
    """
    from engrain.classifier import Settings, task_folder, train_file

    started = time.perf_counter()
    folder = task_folder(task, models)
    settings = Settings(
        parser=parser if parser in ("auto", "none") else _read_parsers(Path(parser)),
        terms=dict(map(_named_term, terms)),
        question=_read_question(question) if question else None,
        **plain_settings,
    )
    classifier = train_file(data, folder, label, features or None, settings, val, weight)
    info, seconds = classifier.info, time.perf_counter() - started
    if as_json:
        figures = {name: value for name, value in info.held_out.items() if name != "rows"}
        about = {"task": task, "folder": str(folder), "seconds": seconds}
        print_json(
            info.to_json() | figures | about | {"source": None, "notices": classifier.notices}
        )
        return
    print_facts(info, most_characters=300)
    click.echo(printable(f"\nSaved to {folder} after {seconds:.1f} s."))


@click.command()
@_task_option
@click.option("--data", required=True, type=_ROWS_FILE, help="Labelled rows it has not seen.")
@click.option("--label", metavar="COL", help="The column of labels.  [as in training]")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write a page.")
@models_option
@json_option
def eval_command(
    task: str, data: Path, label: str | None, report: Path | None, models: Path, as_json: bool
) -> None:
    """Measure a classifier on labelled rows.

    \b
    Example:
      engrain eval --task intents --data test.csv --report intents.html
    """
    from engrain.classifier import evaluate_file, load
    from engrain.support.rows import split_sheet

    if report and report.resolve() == split_sheet(data)[0].resolve():
        raise UserError(f"The report would overwrite {data}; give it another name.")
    evaluation = evaluate_file(load(task, models), data, label)
    if report:
        from engrain.classifier.evaluation.html import render_report
        from engrain.support.files import write_atomically

        write_atomically(report, render_report(evaluation, task))
        click.echo(printable(f"Wrote {report}."), err=True)
    if as_json:
        print_json({"task": task, **evaluation.to_json()})
    else:
        print_evaluation(evaluation)


@click.command()
@_task_option
@click.argument("text", required=False)
@click.option("--data", type=_ROWS_FILE, help="A file of rows; - is standard input.")
@click.option("--explain", is_flag=True, help="Say which words and values drove each answer.")
@models_option
@json_option
def predict_command(
    task: str, text: str | None, data: Path | None, explain: bool, models: Path, as_json: bool
) -> None:
    """Answer for TEXT, or for each row of a file in order.

    For a task of columns or options, TEXT is values between commas, or JSON. Put -- before a TEXT
    that starts with a minus.

    \b
    Examples:
      engrain predict --task banking77 "My card has not arrived" --explain
      engrain predict --task iris 5.1,3.5,1.4,0.2
      engrain predict --task intents --data new.csv --json
    """
    from engrain.classifier import load, read_inputs
    from engrain.support.output.progress import aside

    if (text is None) == (data is None):
        raise UserError("Give either a text to classify or --data FILE.")
    classifier = load(task, models)
    columns = classifier.info.columns
    rows: Any = read_inputs(data, columns) if data else [_typed_input(classifier, str(text))]
    unknown, first_unknown = 0, None
    for place, prediction in enumerate(classifier.predict_each(rows)):
        drivers = classifier.explain(rows[place]) if explain else None
        unknown += prediction.unknown_phrases
        first_unknown = first_unknown or prediction.first_unknown_phrase
        # `click.echo` would flush each line, which costs more than predicting it.
        sys.stdout.write(answer_line(prediction, drivers, as_json) + "\n")
    sys.stdout.flush()
    if unknown:
        phrases = unknown_phrases(unknown, first_unknown)
        aside(f"No template matched {phrases}; `engrain inspect` shows the parser.")


@click.command()
@models_option
@json_option
def tasks_command(models: Path, as_json: bool) -> None:
    """List your tasks and the shipped ones.

    \b
    Example:
      engrain tasks
    """
    from engrain.classifier import find_tasks, is_shipped, read_info
    from engrain.support.output.progress import aside

    listed = []
    for task, folder in find_tasks(models).items():
        try:
            listed.append((task, read_info(folder), is_shipped(folder)))
        except UserError as problem:
            aside(str(problem))
    if as_json:
        print_json([_about(task, info, shipped) for task, info, shipped in listed])
        return
    rows = [
        (
            task,
            info.takes,
            f"{len(info.labels) or 'any'} {info.kind}",
            percent(info.held_out.get("accuracy")),
            "shipped" if shipped else "yours",
            clipped(info.description, 50),
        )
        for task, info, shipped in listed
    ]
    click.echo(table(["task", "takes", "answers", "held out", "from", "description"], rows))


@click.command()
@click.argument("name", required=False, shell_complete=_tasks_from)
@click.option(
    "--task",
    metavar="NAME",
    shell_complete=_tasks_from,
    help="The task's name, if not given as NAME.",
)
@click.option("--parser", "only_parser", is_flag=True, help="Print the parser as JSON, to edit.")
@models_option
@json_option
def inspect_command(
    name: str | None, task: str | None, only_parser: bool, models: Path, as_json: bool
) -> None:
    """Show a task's inputs, labels, figures and parser, after checking its files.

    \b
    Examples:
      engrain inspect --task banking77
      engrain inspect --task alerts --parser > parser.json
    """
    from engrain.classifier import Classifier, find_task, is_shipped

    if not (task := task or name):
        raise UserError("Say which task to inspect with --task; `engrain tasks` lists them.")
    folder = find_task(task, models)
    classifier = Classifier.load(folder)
    parsers = {column: parser.to_json() for column, parser in classifier.parsers.items()}
    if only_parser:
        if not parsers:
            raise UserError(f"The task {task!r} has no parser; give it one with `train --pattern`.")
        click.echo(json.dumps(parsers, indent=2, ensure_ascii=False))
    elif as_json:
        about = _about(task, classifier.info, is_shipped(folder))
        print_json(about | {"features": classifier.raw_names, "parsers": parsers})
    else:
        print_facts(classifier.info, most_characters=5000)
        for column, parser in classifier.parsers.items():
            click.echo(printable(f"\nThe parser of {column!r}:\n{parser.describe()}"))
        if classifier.parsers:
            names = [n for n in classifier.raw_names if n not in classifier.features.score_names]
            click.echo(printable(f"\nFeatures, for --term: {', '.join(names)}"))


def _about(task: str, info: "Info", shipped: bool) -> dict[str, Any]:
    return {"task": task, "shipped": shipped, "takes": info.takes, **info.to_json()}


def _read_parsers(path: Path) -> Any:
    from engrain.classifier import TemplateParser
    from engrain.support.text import decode

    try:
        stored = json.loads(decode(path.read_bytes(), str(path)))
    except OSError as problem:
        raise UserError(f"Cannot read {path}: {problem.strerror}.") from None
    except (ValueError, RecursionError) as problem:
        raise UserError(f"{path} is not valid JSON: {problem}.") from None
    if not isinstance(stored, dict) or isinstance(stored.get("templates"), list):
        return TemplateParser.from_json(stored)
    return {column: TemplateParser.from_json(parser) for column, parser in stored.items()}


def _read_question(path: Path) -> dict[str, Any]:
    from engrain.decision import read_question

    return read_question(path).question


def _named_term(term: str) -> tuple[str, str]:
    name, _, expression = term.partition("=")
    is_named = name.strip().isidentifier() and expression and not expression.startswith("=")
    return (name.strip(), expression) if is_named else (term, term)


def _typed_input(classifier: "Classifier", text: str) -> Any:
    takes = classifier.info.takes
    if takes == "text":
        return text
    if takes == "choice" or text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as problem:
            raise UserError(f"This task takes JSON, and the text is not that: {problem}.") from None
    cells = _split_values(text, len(classifier.info.columns))
    return [float("nan") if cell.lower() == "nan" else cell for cell in cells]


def _split_values(text: str, count: int) -> list[str]:
    """`text` cut at semicolons if they give `count` values, and else at commas or spaces."""
    import csv

    line = [" ".join(text.split())]
    separators = [mark for mark in ";," if mark in text] or [" "]
    splits = [next(csv.reader(line, delimiter=mark, skipinitialspace=True)) for mark in separators]
    return next((cells for cells in splits if len(cells) == count), splits[0])
