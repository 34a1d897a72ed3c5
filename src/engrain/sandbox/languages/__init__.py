"""The languages that a program may be written in. Each module here gives its own `LANGUAGES`."""

import pkgutil
from importlib import import_module
from pathlib import PurePath

from engrain.sandbox.language import Language
from engrain.support.errors import UserError

LANGUAGES: dict[str, Language] = {
    language.name: language
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for language in getattr(import_module(module.name), "LANGUAGES", ())
}
PYTHON, CPP = LANGUAGES["python"], LANGUAGES["cpp"]


def language_named(name: str) -> Language:
    """The language that `name` stands for, such as `cpp` or `C++17`."""
    for language in LANGUAGES.values():
        if name.lower() in (language.name, language.title.lower(), *language.aliases):
            return language
    raise UserError(f"Engrain runs no {name!r} programs: choose from {', '.join(LANGUAGES)}.")


def language_of(path: PurePath | str) -> Language | None:
    """The language that a file's suffix shows, if any."""
    suffix = PurePath(path).suffix.lower()
    return next((each for each in LANGUAGES.values() if suffix in each.suffixes), None)


def known_suffixes() -> str:
    """For a message."""
    usual = {language_of(f"a{each.suffix}"): None for each in LANGUAGES.values()}
    return ", ".join(f"{each.title} ({each.suffix})" for each in usual if each)
