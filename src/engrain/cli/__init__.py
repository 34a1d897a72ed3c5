"""The `engrain` command. Commands are thin, and import their work only when they run."""

import errno
import io
import json
import logging
import sys
from importlib import import_module
from itertools import takewhile
from typing import Any

import click

from engrain.support.errors import UserError, naming_flags
from engrain.support.output.notices import log
from engrain.support.output.progress import aside
from engrain.support.output.terminal import printable

_MODULE_OF_COMMAND = {
    "solve": "solve",
    "judge": "judge",
    "stress": "stress",
    "bench": "bench",
    "train": "classify",
    "eval": "classify",
    "predict": "classify",
    "tasks": "classify",
    "inspect": "classify",
    "serve": "serve",
    "learn": "learn",
    "jevman": "jevman",
}


class _Mistake(click.ClickException):
    exit_code = 2


class _Asides(logging.Handler):
    """Python's own last resort would tear a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        aside(self.format(record))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF_COMMAND:
            return None
        module = import_module(f"engrain.cli.{_MODULE_OF_COMMAND[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """A user's mistake gets a sentence; a bug keeps its traceback."""
        as_json = "--json" in takewhile("--".__ne__, ctx.args)
        try:
            return super().invoke(ctx)
        except (Exception, KeyboardInterrupt) as error:
            if (
                isinstance(error, click.exceptions.Exit)
                or getattr(error, "errno", 0) == errno.EPIPE
            ):
                raise  # The latter is `| head`, which click ends quietly.
            if as_json:
                click.echo(json.dumps({"error": _sentence(error)}))
            if isinstance(error, KeyboardInterrupt):
                ctx.exit(130)
            if isinstance(error, UserError | OSError):  # A full disk, a missing right, a busy port.
                raise _Mistake(printable(str(error))) from None
            raise


def _sentence(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    return str(error) if isinstance(error, UserError | OSError) else repr(error)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="engrain")
@click.pass_context
def main(context: click.Context) -> None:
    """Think once, decide fast: turn LLM work into tested programs and small classifiers."""
    for stream in (sys.stdout, sys.stderr):  # On Windows a pipe would get an 8-bit code page.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.addHandler(handler := _Asides())
    context.call_on_close(lambda: log.removeHandler(handler))
    command = main.get_command(context, context.invoked_subcommand or "")
    context.with_resource(naming_flags(_flags(command) if command else {}))


def _flags(command: click.Command) -> dict[str, str]:
    """The flag for each keyword of `command`, and of the commands under it."""
    family = [command, *getattr(command, "commands", {}).values()]
    options = (each for c in family for each in c.params if isinstance(each, click.Option))
    return {str(each.name): max(each.opts, key=len) for each in options}
