"""What a worker is asked to run, and under which limits."""

import resource

_ADDRESS_SPACE_SLACK = 4 << 30  # For the stacks and arenas that threads reserve.


class RunRequest:
    """See `Executable` and `Job`. Sizes are in bytes."""

    def __init__(
        self,
        kind: str,
        readable: tuple[str, ...],
        search_path: str,
        arguments: tuple[str, ...],
        seconds: float,
        waiting_seconds: float | None,
        memory: int,
        output: int,
    ) -> None:
        self.kind, self.readable = kind, readable
        self.search_path, self.arguments = search_path, arguments
        self.seconds, self.waiting_seconds = seconds, waiting_seconds
        self.memory, self.output = memory, output
        wanted = {
            resource.RLIMIT_AS: 2 * memory + _ADDRESS_SPACE_SLACK,
            resource.RLIMIT_CPU: int(seconds) + 2,
            resource.RLIMIT_FSIZE: output,
        }
        if kind == "compiler":  # Only the driver is watched, and its passes do the work.
            wanted[resource.RLIMIT_AS] = memory
        if kind == "runtime":  # It reserves a large stack for each thread, and limits its own heap.
            del wanted[resource.RLIMIT_AS]
        if kind == "native":  # As on contest judges, recursion may use all of the memory.
            wanted[resource.RLIMIT_STACK] = memory
        self.hard_limits = [(limit, within_ceiling(limit, most)) for limit, most in wanted.items()]
        """The kernel's own limits, which stand behind those that are watched for."""


def within_ceiling(limit: int, most: int) -> tuple[int, int]:
    _, ceiling = resource.getrlimit(limit)
    most = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
    return most, most
