"""The one page template: self-contained HTML, light and dark, with all text escaped."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render_page(package: str, template: str, /, **values: object) -> str:
    """Render `template` from the `pages` folder of `package`. It extends `base.html`."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> Environment:
    loaders = [PackageLoader(name, "pages") for name in (package, "engrain.support")]
    return Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
