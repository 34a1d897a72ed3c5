"""What came of a distillation: as a verdict, as JSON, as text and as a page."""

import textwrap
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from engrain.classifier import Classifier
from engrain.decision import content_text
from engrain.learn.active.sampler import Stop
from engrain.learn.evaluation import HANDOVER_AGREEMENT, Share, Side, StudentEvaluation
from engrain.llm import Usage
from engrain.support.errors import option
from engrain.support.output.charts import Chart, count_axis, share_axis
from engrain.support.output.page import render_page
from engrain.support.output.terminal import printable, table

_GOOD, _UNSURE, _BAD = "Good enough", "Not shown to be good enough", "Not good enough"
_STOPS = {
    "budget": "the budget was spent",
    "flat": "the learning curve was flat",
    "rows": "no rows were left to ask about",
}
_DISAGREEMENTS_PRINTED = 5
_DISAGREEMENTS_ON_THE_PAGE = 200


@dataclass(frozen=True, kw_only=True)
class Report:
    task: str
    question: dict[str, Any]
    teacher_name: str
    rows: int
    """The distinct ones."""
    own_labels: int
    rows_asked: int
    """In this run and earlier ones."""
    rows_reused: int
    """Those of them that an earlier run had paid for."""
    rows_refused: int
    teacher_calls: int
    """In this run, like the tokens. For `rules`, the calls that wrote the program."""
    teacher_tokens: int
    usage: Usage
    stopped: Stop
    evaluation: StudentEvaluation
    goal: float
    """The agreement, and the accuracy, that would be good enough."""
    is_untested: bool
    """Whether the teacher is a program that an LLM wrote, and no held-out label has tested it."""
    caveats: list[str]
    seconds: float = 0.0
    folder: Path
    saved: bool = True
    """False if a model that may be better was left in `folder`."""
    page: Path
    answers: Path | None
    program: Path | None
    classifier: Classifier = field(repr=False)
    """Trained on every answer, the held-out ones too."""
    notices: tuple[str, ...] = ()

    @property
    def good_enough(self) -> bool:
        return self.grade == _GOOD

    @property
    def grade(self) -> str:
        """The verdict without its reason."""
        return self._judgement[0]

    @property
    def verdict(self) -> str:
        return ": ".join(self._judgement)

    @cached_property
    def _judgement(self) -> tuple[str, str]:
        """A heading and its reason: the first fault that is found."""
        evaluation, goal = self.evaluation, f"the goal of {self.goal * 100:g}%"
        agreement, accuracy, advice = (
            evaluation.agreement,
            evaluation.student.accuracy,
            self._advice,
        )
        agrees = f"the student agrees with the teacher on {_percent(agreement.value)} of rows"
        constant = (
            f"always giving one answer would agree on {_percent(evaluation.majority_agreement)}"
        )
        if accuracy and accuracy.value < self.goal:
            right = f"is right on {accuracy.hits} of {accuracy.rows} rows that you labelled"
            return self._short(accuracy), f"the student {right}, short of {goal}. {advice}"
        if agreement.value <= evaluation.majority_agreement < 1:
            return _BAD, f"{agrees}, and {constant}. {advice}"
        if agreement.value < self.goal:
            return self._short(agreement), f"{agrees}, short of {goal}. {advice}"
        if (low := agreement.interval[0]) < self.goal:
            doubt = f"so few were held out that it may be {_percent(low)}"
            return _UNSURE, f"{agrees}, but {doubt}, below {goal}. {advice}"
        if low <= evaluation.majority_agreement:
            return _UNSURE, f"{agrees}, but {constant}. {advice}"
        if self.is_untested:
            doubt = "no held-out row has a label of yours, so nothing has tested the program"
            return _UNSURE, f"{agrees}, but {doubt}. Read it, or label some rows."
        return _GOOD, f"{agrees}, clearly above {goal}."

    def _short(self, share: Share) -> str:
        return _BAD if share.interval[1] < self.goal else _UNSURE

    @property
    def _advice(self) -> str:
        if (taught := self.evaluation.teacher.accuracy) and taught.value < self.goal:
            right = f"{taught.hits} of {taught.rows}"
            return f"The teacher itself is right on only {right} of your labels: try a better one."
        if self.stopped == "flat":
            return f"More answers had stopped helping; a {option('budget')} asks for more all the same."
        return "Raise the budget." if self.stopped == "budget" else "Give it more rows."

    @property
    def spending(self) -> str:
        extras = {"paid for earlier": self.rows_reused, "without an answer": self.rows_refused}
        detail = ", ".join(f"{count:,} {what}" for what, count in extras.items() if count)
        own = f" Your own labels cover {self.own_labels:,}." if self.own_labels else ""
        tokens = f" Tokens: {self.usage}." if self.teacher_tokens else ""
        return (
            f"The teacher was asked about {self.rows_asked:,} of {self.rows:,} distinct rows"
            f"{f' ({detail})' if detail else ''}, until {_STOPS[self.stopped]}.{own} "
            f"This run made {self.teacher_calls:,} paid call(s).{tokens}"
        )

    @property
    def handing_over(self) -> str:
        level = f"{HANDOVER_AGREEMENT:.0%}"
        if self.evaluation.handover is None:
            return (
                f"The held-out rows show no share that the student can take at {level} agreement."
            )
        share, agreed = self.evaluation.handover.share, self.evaluation.handover.agreement
        which = (
            ""
            if share == 1
            else f", those where its top probability is {self.evaluation.handover.threshold:.3f} or more"
        )
        return (
            f"At {level} agreement the student can take {share:.0%} of the rows{which} "
            f"({agreed.hits:,} of {agreed.rows:,} agreed, {_range(agreed)})."
        )

    @property
    def side_by_side(self) -> list[tuple[str, str, str]]:
        """A heading, the teacher's figure and the student's."""
        shown: dict[str, Callable[[Side], str]] = {
            "Accuracy on your labels": lambda side: _share(side.accuracy),
            "Time a decision": lambda side: _duration(side.seconds_a_decision),
            "Tokens a decision": lambda side: f"{side.tokens_a_decision:,.0f}",
            "Cost of a million": lambda side: _cost(side.cost_a_decision),
        }
        rows = [
            (name, show(self.evaluation.teacher), show(self.evaluation.student))
            for name, show in shown.items()
        ]
        return [
            ("Agreement", "", _share(self.evaluation.agreement)),
            *(row for row in rows if row[2]),
        ]

    def to_json(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)} | asdict(
            self.evaluation
        )
        return {
            name: str(value) if isinstance(value, Path) else value
            for name, value in values.items()
            if name not in ("evaluation", "classifier", "card_figures")
        } | {
            "agreement": self.evaluation.agreement.value,
            "interval": list(self.evaluation.agreement.interval),
            "usage": asdict(self.usage),
            "held_out_rows": self.evaluation.agreement.rows,
            "good_enough": self.good_enough,
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        curve = ", ".join(
            f"{_percent(p.agreement.value)} at {p.answers:,}" for p in self.evaluation.curve
        )
        places = {"Task": self.saved and self.folder, "Report": self.page, "Program": self.program}
        parts = [
            _wrapped(f"Teacher: {self.teacher_name}. {self.spending}"),
            table(["held-out rows", "teacher", "student"], self.side_by_side),
            _wrapped(f"Agreement by answers learned from: {curve}. {self.handing_over}"),
            self._disagreements_table(),
            *map(_wrapped, [self.verdict, *self.caveats]),
            "\n".join(f"{name}: {path}" for name, path in places.items() if path),
        ]
        return printable("\n\n".join(filter(None, parts)))

    def _disagreements_table(self) -> str:
        rows = [
            (_clipped(each.state, 50), _clipped(each.teacher, 24), _clipped(each.student, 24))
            for each in self.evaluation.disagreements[:_DISAGREEMENTS_PRINTED]
        ]
        heading = f"{len(rows)} of {len(self.evaluation.disagreements):,} disagreement(s)"
        return table([heading, "teacher", "student"], rows) if rows else ""

    def html(self) -> str:
        answers = [point.answers for point in self.evaluation.curve]
        lows, highs = zip(
            *(point.agreement.interval for point in self.evaluation.curve), strict=True
        )
        across = count_axis("Answers learned from", answers)
        return render_page(
            "engrain.learn",
            "report.html",
            report=self,
            evaluation=self.evaluation,
            reason=self._judgement[1],
            code=self.program and self.program.read_text(encoding="utf-8", errors="replace"),
            disagreements=self.evaluation.disagreements[:_DISAGREEMENTS_ON_THE_PAGE],
            chart=Chart(across, share_axis("Agreement", min(self.goal, *lows))),
            curve=[(point.answers, point.agreement.value) for point in self.evaluation.curve],
            band=[*zip(answers, highs, strict=True), *reversed([*zip(answers, lows, strict=True)])],
            clipped=_clipped,
            percent=_percent,
            between=_range,
            duration=_duration,
        )


def _percent(share: float) -> str:
    """Never rounds a share with mistakes in it up to 100%."""
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def _range(share: Share) -> str:
    return " to ".join(map(_percent, share.interval))


def _share(share: Share | None) -> str:
    return f"{_percent(share.value)} of {share.rows:,} ({_range(share)})" if share else ""


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:,.{int(seconds * scale < 10)}f} {unit}"


def _cost(cost: float | None) -> str:
    return f"needs {option('price')}" if cost is None else f"{cost * 1e6:,.2f}" if cost else "0"


def _clipped(content: Any, width: int) -> str:
    text = " ".join(content_text(content).split())
    return text if len(text) <= width else text[: width - 1] + "…"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)
