"""What a caller is told of an exception, and what is logged, without what the caller sent."""

import traceback
from collections.abc import Callable

from engrain.server.http.messages import Refusal
from engrain.support.errors import UserError


def as_refusal(error: Exception, log: Callable[[str], object]) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, UserError):
        return Refusal(400, str(error))
    kind = type(error).__name__
    if isinstance(error, OSError):  # A full disk, or a folder that may not be written.
        log(str(error))
        return Refusal(503, f"The server's system refused: {error.strerror or kind}.")
    frames = "".join(traceback.format_tb(error.__traceback__))
    log(f"Traceback (most recent call last):\n{frames}{kind}")  # Its message may quote a request.
    return Refusal(500, "The server has a bug: its log says where.")
