"""Prometheus metrics. Labels hold routes, statuses and task names, never what a caller wrote."""

import os
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)

from engrain.server.http.messages import HttpResponse

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Set in workers, before they import the client, so that any of them can report for all."""

_BUCKETS_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.5, 2.5, 30)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        requests = Histogram(
            "engrain_request_seconds",
            "Time from a request's arrival to its reply.",
            ["route", "status"],
            buckets=_BUCKETS_SECONDS,
            registry=self._registry,
        )
        decisions = Counter(
            "engrain_decisions", "Rows and questions answered.", ["task"], registry=self._registry
        )
        loads = Counter(
            "engrain_model_loads",
            "Models read from disk, and attempts that failed.",
            ["task", "outcome"],
            registry=self._registry,
        )
        ProcessCollector(registry=self._registry)
        # Finding a child by its labels costs more than counting does.
        self.requests = cache(requests.labels)
        self.decisions = cache(decisions.labels)
        self.loads = loads.labels

    def report(self) -> HttpResponse:
        registry = self._registry
        if SHARED_FOLDER_VARIABLE in os.environ:
            registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return HttpResponse(
            generate_latest(registry), 200, b"text/plain; version=0.0.4; charset=utf-8"
        )
