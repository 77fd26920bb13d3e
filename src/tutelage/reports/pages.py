"""Self-contained pages from templates. All values are escaped."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from tutelage.files import new_file
from tutelage.reports.cells import duration, figure, spread

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tutelage.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"spread": spread, "duration": duration, "figure": figure, "number": "{:,.0f}".format}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(version=version("tutelage"), **values)


def write_text(path: Path, content: str) -> None:
    with new_file(path) as stream:
        stream.write(content.encode(errors="backslashreplace"))
