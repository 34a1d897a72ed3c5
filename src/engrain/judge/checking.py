"""Running checkers and interactors, each by its own convention.

testlib:  checker INPUT OUTPUT ANSWER, or interactor INPUT LOG ANSWER, with a message on stderr.
Kattis:   validator INPUT ANSWER FEEDBACK_FOLDER/ [FLAGS] < OUTPUT, with one in judgemessage.txt.
"""

import re
from dataclasses import replace

from engrain.judge.function_tests import call_function
from engrain.judge.problem import Checker, Problem, StreamTest
from engrain.judge.verdicts import Result, Verdict, result_of
from engrain.sandbox import Job, Limits, Run, Sandbox
from engrain.support.errors import UserError

CHECKER_LIMITS = Limits(seconds=20, memory_mib=2048, output_mib=2048)

_VERDICTS: dict[str, dict[int, Verdict]] = {
    # 2, 4 and 8 are a bad layout, surplus output and too little. 3 is the checker's own failure.
    "testlib": {0: "accepted", 1: "wrong", 2: "wrong", 4: "wrong", 8: "wrong"},
    "kattis": {42: "accepted", 43: "wrong"},
}
_PYTHON_CRASH = re.compile(r"^Traceback \(most recent call last\):", re.MULTILINE)
_RAN_OUT_OF_INPUT = re.compile(r"^EOFError\b.*\s*\Z", re.MULTILINE)


def validate_checkers(sandbox: Sandbox, problem: Problem) -> None:
    """Refuse a program that does not compile, or that seems to give its verdict some other way."""
    for role, checker in (("checker", problem.checker), ("interactor", problem.interactor)):
        if not checker or checker.convention == "function":
            continue
        if failed := sandbox.build(_job(checker, StreamTest("", ""))):
            reason = result_of(failed, CHECKER_LIMITS).detail
            raise UserError(
                f"The {role} of {problem.name} does not compile: correct it, and keep the files "
                f"that it includes beside it.\n{reason[:1000]}"
            )
    checker, test = problem.checker, next(iter(problem.public_tests), None)
    if problem.interactive or not isinstance(test, StreamTest):
        return
    if checker and checker.convention == "testlib":  # To end with status 0 is also to say nothing.
        nonsense = ("", "?!\n")
        if all(
            run_checker(sandbox, checker, test, each).verdict == "accepted" for each in nonsense
        ):
            raise UserError(
                f"The checker of {problem.name} accepts nonsense: "
                "have it exit with status 1 when the output is wrong."
            )


def run_checker(sandbox: Sandbox, checker: Checker, test: StreamTest, output: str) -> Result:
    """What `checker` says of a program's output."""
    if checker.convention != "function":
        return _checker_result("checker", checker, sandbox.run(_job(checker, test, output)))
    expression = f"check{(test.input, test.output, output)!r}"
    said = call_function(
        sandbox, checker.code, expression, CHECKER_LIMITS, companions=checker.companions
    )
    if said.verdict == "accepted" and said.output in ("True", "1"):
        return Result("accepted")
    if said.verdict == "accepted" and said.output in ("False", "0"):
        return Result("wrong", "the checker rejects it")
    reason = said.detail or f"it returned {said.output[:60]}, not True or False"
    return Result("unjudged", f"the checker failed: {reason}")


def run_interactor(
    sandbox: Sandbox, interactor: Checker, checker: Checker | None, job: Job, test: StreamTest
) -> Result:
    """Have a program talk with the interactor, which alone sees the test."""
    its_job, waiting_seconds = _job(interactor, test), 2 * job.limits.seconds + 1
    dialogue = sandbox.interact(
        replace(job, waiting_seconds=waiting_seconds),
        # It must outlast the program, even one that gets a small share of a busy machine.
        replace(
            its_job,
            output_file=its_job.output_file or "output",
            waiting_seconds=20 * waiting_seconds,
        ),
    )
    ran = result_of(dialogue.first, job.limits)
    ruling = _checker_result("interactor", interactor, dialogue.second)
    # When one side stops, the other is likely to fail for that reason alone.
    interactor_stopped_it = dialogue.second_ended_first and ruling.verdict != "accepted"
    if ran.verdict != "accepted" and not interactor_stopped_it:
        return ran
    if ruling.verdict == "unjudged" and _RAN_OUT_OF_INPUT.search(dialogue.second.stderr):
        ruling = Result("wrong", "it ended before the dialogue did")
    if ruling.verdict == "accepted" and checker:  # It judges the log that the interactor wrote.
        ruling = run_checker(sandbox, checker, test, dialogue.second.output)
    return replace(ruling, seconds=ran.seconds)


def _job(checker: Checker, test: StreamTest, output: str = "") -> Job:
    files = {"input": test.input, "answer": test.output}
    job = Job(
        checker.code,
        limits=CHECKER_LIMITS,
        files=files,
        runtime=checker.language.name,
        companions=checker.companions,
    )
    if checker.convention == "kattis":
        arguments = ("input", "answer", "./", *checker.flags)
        return replace(job, stdin=output, arguments=arguments, output_file="judgemessage.txt")
    arguments = ("input", "output", "answer")
    return replace(job, files=files | {"output": output}, arguments=arguments)


def _checker_result(role: str, checker: Checker, run: Run) -> Result:
    verdict = _VERDICTS[checker.convention].get(run.exit_code)
    crashed = run.exit_code == 1 and _PYTHON_CRASH.search(run.stderr)
    if verdict is None or run.exceeded or crashed:
        reason = result_of(run, CHECKER_LIMITS).detail or "it exited with status 0, not 42 or 43"
        return Result("unjudged", f"the {role} failed: {reason}")
    if verdict == "accepted":
        return Result(verdict)
    feedback, stderr = run.output.strip(), run.stderr.strip()
    message = (feedback or stderr) if checker.convention == "kattis" else (stderr or feedback)
    words = f"says: {message[:500]}" if message else "rejects it"
    return Result(verdict, f"the {role} {words}")
