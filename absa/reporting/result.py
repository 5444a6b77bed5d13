"""What `report` returns: the page, which a notebook shows, and its numbers."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from absa.reporting import changes, costs, page, tables
from absa.reporting.tally import Tally


@dataclass
class Findings:
    """Each part is worked out when it is first asked for."""

    tally: Tally
    facts: Mapping[str, Any]  # for the page

    @cached_property
    def costs(self) -> dict[int, costs.Cost]:
        return costs.estimate(self.tally)

    @cached_property
    def study(self) -> tuple[list[changes.Finding], list[changes.Finding]]:
        study = changes.Study(self.tally)
        return study.changes(), study.standouts()

    @cached_property
    def page(self) -> bytes:
        return page.render(self.tally, self.costs, *self.study, self.facts)


class Report:
    findings: Findings

    @property
    def counts(self) -> pd.DataFrame:
        """The rows of the CSV table."""
        return tables.counts(self.findings.tally, self.findings.costs)

    @property
    def reasons(self) -> pd.DataFrame:
        return tables.reasons(self.findings.tally)

    @property
    def changes(self) -> pd.DataFrame:
        return tables.findings(self.findings.tally, self.findings.study[0])

    @property
    def standouts(self) -> pd.DataFrame:
        return tables.findings(self.findings.tally, self.findings.study[1]).drop(columns="since")

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        source = html.escape(self.findings.page.decode())
        style = "width: 100%; height: 50rem; border: 0; background: white"
        return f'<iframe sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{source}"></iframe>'


class SavedReport(Report, Path):
    """It is the file's path too."""

    def with_segments(self, *segments: Any) -> Path:  # type: ignore[override]
        return Path(*segments)

    def __reduce__(self) -> tuple[type[Path], tuple[str]]:
        return Path, (str(self),)
