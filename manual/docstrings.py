"""Extensions of Griffe, which reads the docstrings for the API reference."""

import re
import textwrap
from typing import Any

import griffe

_EXAMPLE = re.compile(r"^Example:\n((?:    .*\n?)+)", re.MULTILINE)


class FencedExamples(griffe.Extension):
    """Shows each `Example:` as Python. The docstrings have no fences, which clutter `help()`."""

    def on_instance(self, *, obj: griffe.Object, **kwargs: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub(_fenced, obj.docstring.value)


class PlainDefaults(griffe.Extension):
    """Shows a default that is a named constant by its value, since the name is private."""

    def on_function(self, *, func: griffe.Function, **kwargs: Any) -> None:
        for parameter in func.parameters:
            name = parameter.default
            if isinstance(name, griffe.ExprName) and name.canonical_path.startswith("hiddenranks."):
                constant = func.modules_collection[name.canonical_path]
                if constant.is_attribute:
                    parameter.default = constant.value


def _fenced(example: re.Match[str]) -> str:
    code = textwrap.dedent(example[1]).strip()
    return f"**Example:**\n\n```python\n{code}\n```\n"
