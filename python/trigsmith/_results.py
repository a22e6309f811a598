"""What the checks give: figures by the command line's JSON keys, and a form for people."""

import html
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._data import File


class Result(Mapping[str, Any]):
    """The figures that `--json` prints. It shows as the command's text."""

    def __init__(self, figures: str, text: str) -> None:
        self._figures: dict[str, Any] = json.loads(figures)
        self._text = text

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return self._text.rstrip()


class Verification(Result):
    """What `verify` found. It is true if the check passed."""

    @property
    def passed(self) -> bool:
        return bool(self["passed"])

    def __bool__(self) -> bool:
        return self.passed


class Report(Result):
    """A trigger report. A notebook shows its page."""

    def __init__(self, figures: str, text: str, page: str) -> None:
        super().__init__(figures, text)
        self.html = page

    def write(self, path: File) -> None:
        """Writes the page, which needs no other file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame the page's styles and the notebook's cannot disturb each other.
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe title="Report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
