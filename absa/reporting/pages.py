"""Web pages that stand alone. A page may run its own script, and nothing that a user's text brings in."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2
from markupsafe import Markup


def _source(name: str) -> str:
    file = resources.files("absa").joinpath(name)
    return file.read_text(encoding="utf-8") if file.is_file() else ""


def render(name: str, scripts: Sequence[str] = (), **values: object) -> bytes:
    """The template `name`.html. It is given the `style` of that name, and `scripts` as one `script`."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = "".join(map(_source, scripts))
    page = environment.from_string(_source(f"{name}.html")).render(
        script=Markup(script),
        script_hash="sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(_source(f"{name}.css")),
        **values,
    )
    return page.encode(errors="replace")
