"""`engrain serve`."""

from pathlib import Path
from typing import Any

import click

from engrain.cli.common import models_option, together

address_options = together(
    click.option(
        "--host",
        default="127.0.0.1",
        show_default=True,
        help="The address to listen on. Any but loopback needs a token.",
    ),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=8400,
        show_default=True,
        help="0 picks a free one.",
    ),
    click.option(
        "--token",
        envvar="ENGRAIN_TOKEN",
        show_envvar=True,
        help="The bearer token that callers must send.",
    ),
)


@click.command("serve")
@models_option
@address_options
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="Processes that answer.",
)
@click.option("--preload", is_flag=True, help="Load your tasks' encoders now, not on first use.")
@click.option(
    "--enable-training",
    "writable",
    is_flag=True,
    envvar="ENGRAIN_ENABLE_TRAINING",
    show_envvar=True,
    help="Let callers train tasks and store corrections.",
)
@click.option(
    "--retrain-every",
    type=click.IntRange(min=0),
    default=50,
    show_default=True,
    help="Retrain a task after this many corrections; 0 for only on request.",
)
def serve_command(models: Path, **options: Any) -> None:
    """Serve every task over HTTP, with a playground.

    Clients of System One and of Jeffy need only its URL.

    \b
      engrain serve
      curl localhost:8400/v1/predict -d '{"task": "sms_spam", "text": "WIN a prize now!"}'
    """
    from engrain.classifier import find_tasks, is_shipped
    from engrain.server import Settings, serve

    def announce(url: str) -> None:
        own = sum(not is_shipped(folder) for folder in find_tasks(models).values())
        tasks = f"{own} task{'s' * (own != 1)} from {models} and the shipped ones"
        click.echo(f"Serving {tasks}, with a playground, at {url}", err=True)

    serve(Settings(models=models, **options), announce)
