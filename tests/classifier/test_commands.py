import csv
import json
import re
import shlex
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

from engrain.classifier import original_examples, original_validation
from engrain.cli import main
from tests.paths import ROOT


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in this process, which is quicker than starting one."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def write_csv(name, header, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def lines_of_json(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_train_eval_and_predict_keep_labels_as_typed(run):
    labels = ["007", "NA", "no"]
    write_csv(
        "rows.csv", ["id", "size", "label"], [(n, n // 10 * 5, labels[n // 10]) for n in range(30)]
    )
    trained = run("train --task sizes --data rows.csv --json")
    (summary,) = lines_of_json(trained)
    assert (summary["rows"], summary["labels"], summary["accuracy"]) == (30, labels, 1)
    assert summary["columns"] == {"size": "number"}
    assert "'id' only identifies the rows" in trained.stderr
    assert summary["notices"] == trained.stderr.splitlines()
    (figures,) = lines_of_json(run("eval --task sizes --data rows.csv --json --report page.html"))
    assert (figures["accuracy"], figures["macro_f1"]) == (1, 1)
    assert "007" in Path("page.html").read_text("utf-8")
    answers = lines_of_json(run("predict --task sizes --data rows.csv --json"))
    assert [answer["label"] for answer in answers] == [labels[n // 10] for n in range(30)]
    assert run("predict --task sizes 10").stdout.startswith("no\t")
    assert re.search(r"sizes +numbers +3 labels +100.0% +yours", run("tasks").stdout)


def test_a_spreadsheets_spelling_gives_the_clean_files_answers(run):
    rows = [(n / 4, "Oslo" if n % 2 else "Rome", "high" if n > 14 else "low") for n in range(30)]
    write_csv("clean.csv", ["level", "city", "label"], rows)
    saved = [f"{level};{city.upper()};{label}".replace(".", ",") for level, city, label in rows]
    Path("saved.csv").write_text("\n".join(["Level;City;Label", *saved, ";;"]), "utf-8-sig")
    run("train --task levels --data clean.csv --head linear")
    clean, messy = (run(f"predict --task levels --data {n}.csv --json") for n in ("clean", "saved"))
    assert clean.stdout == messy.stdout


def test_an_edited_parser_is_trained_with(run, make):
    write_csv("alerts.csv", ["line", "label"], zip(*make.alerts(100), strict=True))
    run("train --task alerts --data alerts.csv --head linear")
    assert "percent full" in run("inspect alerts").stdout
    parser = json.loads(run("inspect --task alerts --parser").stdout)
    parser["line"]["templates"] = [t for t in parser["line"]["templates"] if "disk" in t["pattern"]]
    Path("parser.json").write_text(json.dumps(parser))
    run("train --task alerts --data alerts.csv --head linear --parser parser.json")
    result = run("predict --task alerts 'disk 99 percent full; 2 retries' --explain")
    assert re.match(r"page\t.*\n +\+\d.*disk.* = 99\n", result.stdout)
    assert "No template matched '2 retries';" in result.stderr


def test_questions_come_as_json_lines(run, make):
    rows = [{"criteria": c.options, "label": v} for c, v in zip(*make.junctions(80), strict=True)]
    Path("turns.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("train --task turns --data turns.jsonl --head linear")
    assert json.loads(run("eval --task turns --data turns.jsonl --json").stdout)["accuracy"] > 0.7
    answers = lines_of_json(run("predict --task turns --data turns.jsonl --json"))
    assert [list(a["probabilities"]) for a in answers] == [list(row["criteria"]) for row in rows]
    alone = run(f"predict --task turns --json '{json.dumps(rows[0])}'")
    assert lines_of_json(alone)[0]["label"] == answers[0]["label"]


def test_flags_come_as_columns(run):
    rows = [(n % 2, n // 2 % 2, "yes" if n % 2 else "no", n // 2 % 2 == 1) for n in range(40)]
    write_csv("rows.csv", ["a", "b", "first", "second"], rows)
    run("train --task bits --data rows.csv --flags first,second")
    assert json.loads(run("predict --task bits 0,1 --json").stdout)["flags"] == ["second"]
    assert "100.0%" in run("eval --task bits --data rows.csv").stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,label\n1,a\n2,a\n3,a\n4,a\n", "All of bad.csv has the label 'a'"),
        ("x,lable\n1,a\n2,b\n", "no column 'label' in bad.csv; did you mean 'lable'"),
        ("x,label\n1,a\n2,a\n3,b\n4,b\n5,c\n", "bad.csv, row 6: the label 'c' has only this row"),
        ("x,label\n1,a\n2,a\n3,b\n4,b\n5,c\n", "allow it with --known-labels."),
        ("x,label\n1,a\ninf,a\n3,b\n4,b\n", "bad.csv, row 3, column 'x'"),
        ("x,label\n1,a\n2,\n3,b\n4,b\n", "bad.csv, row 3, column 'label'"),
        ("label\na\na\nb\nb\n", "no column besides the labels"),
    ],
)
def test_a_failed_training_says_why_and_leaves_the_old_model(run, content, message):
    Path("good.csv").write_text("x,label\n0,a\n1,a\n10,b\n11,b\n")
    Path("bad.csv").write_text(content)
    run("train --task t --data good.csv --head linear")
    before = Path("models/t/model.json").read_bytes()
    assert message in run("train --task t --data bad.csv", status=2).stderr
    assert Path("models/t/model.json").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--task t 1,2,3", "takes 2 values (x, y), but got 3"),
        ("--task t 1,NaN", "Column 'y' is nan"),
        ("--task t --data other.csv", "no column 'y' in other.csv"),
        ("--task t", "either a text"),
        ("--task sms-spam hello", "did you mean 'sms_spam'"),
    ],
)
def test_a_bad_question_says_why(run, arguments, message):
    Path("good.csv").write_text("x,y,label\n0,0,a\n1,1,a\n10,0,b\n11,1,b\n")
    Path("other.csv").write_text("x,z\n0,0\n")
    run("train --task t --data good.csv --head linear")
    assert message in run(f"predict {arguments}", status=2).stderr


def test_a_missing_number_in_a_file_is_pointed_out(run):
    Path("good.csv").write_text("x,y,notes,label\n0,0,,a\n1,,,a\n10,0,,b\n11,1,,b\n")
    Path("gaps.csv").write_text("x,y\n0,\nNaN,1\n")
    trained = run("train --task t --data good.csv --head linear")
    assert "good.csv, row 3, column 'y': a number is missing" in trained.stderr
    result = run("predict --task t --data gaps.csv")
    assert result.stderr.startswith("gaps.csv, row 3, column 'x': a number is missing,")
    assert len(result.stdout.splitlines()) == 2


def test_a_question_in_yaml_keeps_its_names(run):
    Path("rows.csv").write_text("x,label\n0,no\n1,no\n10,007\n11,007\n")
    Path("question.yaml").write_text("type: choice\ncriteria:\n  no: Refuse\n  007:\n")
    (summary,) = lines_of_json(
        run("train --task t --data rows.csv --question question.yaml --json")
    )
    assert summary["question"]["criteria"] == {"no": "Refuse", "007": None}


def test_the_docs_run_as_written(run):
    page = (ROOT / "docs" / "classifiers.md").read_text("utf-8")
    (script,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    name, content, commands = re.fullmatch(
        r"cat > (\S+) <<END\n(.*)END\n(.*)", script, re.DOTALL
    ).groups()
    Path(name).write_text(content)
    results = [run(line.removeprefix("engrain")) for line in commands.splitlines()]
    assert results[1].stdout.startswith("billing\t")
    snippets = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(snippets) == 2
    for snippet in snippets:
        exec(snippet, {})


@pytest.mark.slow
def test_the_docs_way_of_editing_a_parser_runs(run, make):
    write_csv("alerts.csv", ["text", "label"], zip(*make.alerts(60), strict=True))
    run("train --task alerts --data alerts.csv --head linear")
    page = (ROOT / "docs" / "structured-text.md").read_text("utf-8")
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        command, _, file = line.removeprefix("engrain").partition(" > ")
        Path(file or "printed").write_text(run(command).stdout)
    assert Path("parser.json").read_text() == run("inspect alerts --parser").stdout


@pytest.fixture
def moods(run):
    write_csv("moods.csv", ["note", "label"], [("good", "up"), ("bad", "down")] * 4)
    run("train --task moods --data moods.csv --encoder none")


def answers(result):
    return [line.split("\t")[0] for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quoted.csv", 'note\ngood\n""\nbad\n""\n  \n'),
        ("lines.txt", 'good\n""\nbad\n""\n'),
        ("named.txt", 'Note\ngood\n""\nbad\n""\n'),
        ("rows.jsonl", '{"note": "good"}\n{"note": ""}\n\n{"note": "bad"}\n{"note": null}\n'),
        ("rows.json", '["good", "", "bad", ""]'),
    ],
)
def test_each_text_gets_its_line_even_if_it_is_empty_or_one_word(run, moods, name, content):
    Path(name).write_text(content)
    (nothing,) = answers(run("predict --task moods ''"))
    assert answers(run(f"predict --task moods --data {name}")) == ["up", nothing, "down", nothing]


def test_skipped_rows_are_pointed_out_if_they_shift_answers(run, moods):
    Path("gaps.csv").write_text("id,note\n1,good\n,\nid,note\n2,bad\n,\n")
    result = run("predict --task moods --data gaps.csv")
    assert answers(result) == ["up", "down"]
    assert "skipping row 3 and 1 more" in result.stderr
    Path("end.csv").write_text("id,note\n1,good\n,\n\n")
    assert not run("predict --task moods --data end.csv").stderr


def test_a_typed_value_may_hold_the_other_separator(run):
    rows = [(n, "a; b", "high" if n > 9 else "low") for n in range(20)]
    write_csv("rows.csv", ["size", "kind", "label"], rows)
    run("train --task sizes --data rows.csv --head linear")
    assert answers(run("predict --task sizes '19,a; b; c'")) == ["high"]
    assert answers(run("predict --task sizes '0,5;a'")) == ["low"]


def test_a_parser_that_cannot_be_used_is_refused(run, moods):
    train = "train --task moods --data moods.csv --encoder none"
    assert "Cannot read lost.json" in run(f"{train} --parser lost.json", status=2).stderr
    assert "not both" in run(f"{train} --parser none --pattern 'at {{n}}'", status=2).stderr


def test_a_sheet_is_trained_on_found_again_and_never_overwritten(run):
    book = openpyxl.Workbook()
    for name, count in (("Old", 20), ("New", 8)):
        sheet = book.create_sheet(name)
        for row in [("x", "label"), *((n, n >= count / 2) for n in range(count))]:
            sheet.append(row)
    book.save("book.xlsx")
    run("train --task t --data book.xlsx#New --val book.xlsx#Old --head linear")
    assert (len(original_examples("models/t")), len(original_validation("models/t"))) == (8, 20)
    assert "overwrite" in run("eval --task t --data book.xlsx#Old --report book.xlsx", 2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("predict --task m", ["moods", "massive_en", "massive_ko"]), ("inspect --models x mo", [])],
)
def test_the_shell_completes_task_names(moods, typed, offered):
    words = {"COMP_WORDS": f"engrain {typed}", "COMP_CWORD": str(len(typed.split()))}
    asked = {"_ENGRAIN_COMPLETE": "bash_complete", **words}
    result = CliRunner().invoke(main, env=asked, prog_name="engrain")
    assert result.stdout.split() == [f"plain,{task}" for task in offered]


@pytest.mark.slow
def test_a_pipe_gets_utf_8_whatever_the_systems_code_page(run, engrain, monkeypatch):
    write_csv("rows.csv", ["x", "label"], [(0, "낮음"), (1, "낮음"), (8, "높음"), (9, "높음")])
    run("train --task t --data rows.csv --head linear")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert answers(engrain("predict", "--task", "t", "9", encoding="utf-8")) == ["높음"]
