"""What the routes of one worker share."""

from pathlib import Path

from engrain.server.metrics import Metrics
from engrain.server.registry import Registry
from engrain.server.settings import Settings
from engrain.server.training.jobs import Jobs
from engrain.server.training.store import Store


class Service:
    def __init__(self, settings: Settings) -> None:
        models = None if settings.models is None else Path(settings.models).absolute()
        self.settings = settings
        self.policies = {served.name: served for served in settings.policies}
        self.metrics = Metrics()
        self.registry = Registry(models, self.metrics)
        self.store = Store(models or Path())
        self.jobs = Jobs(self.store.models)
