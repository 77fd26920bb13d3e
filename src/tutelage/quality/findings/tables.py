"""One question's shares: of all rows, by group and over time, with the differences that are more than chance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from tutelage.quality.audit.shares import Estimates, described, members_of
from tutelage.quality.findings.grouping import Grouping
from tutelage.quality.findings.rows import Labelled
from tutelage.quality.intervals import Z
from tutelage.questions import Rating

Estimator = Callable[[np.ndarray], Estimates]  # From each labelled row's group.

_LEAST_DIFFERENCE = 0.02  # A smaller one is not worth a reader's time, however sure it is.
_FEWEST_ROWS = 5  # That a difference must amount to.


class ShareTables:
    def __init__(self, labelled: Labelled, estimator: Estimator | None) -> None:
        """Without an `estimator`, the rows are counted as they are, and there are no intervals."""
        self._labelled, self._estimator = labelled, estimator
        self._is_rating = isinstance(labelled.question, Rating)
        self._all, self._all_counted = self._estimates(np.zeros(len(labelled.rows), dtype=int))
        self._order = np.argsort(-self._all.means[0], kind="stable")
        mean = self._all.means[0]
        self._variance = labelled.amounts.var(axis=0) if self._is_rating else mean * (1 - mean)

    def overall(self) -> dict[str, Any]:
        """Here and in every group, the commonest label of all rows comes first."""
        return self._described(self._all, self._all_counted, 0, None)

    def by(self, grouping: Grouping) -> dict[str, Any]:
        """Groups without rows are left out, but not periods."""
        present, group_of_row = np.unique(grouping.of_row[self._labelled.rows], return_inverse=True)
        found, counted = self._estimates(group_of_row)
        differences, rows = found.means - self._all.means, np.maximum(found.rows, 1)[:, None]
        # Even labels that are all right differ between groups by chance.
        errors = np.maximum(found.margins / Z, np.sqrt(self._variance * (1 / rows - 1 / rows.sum())))
        signs = np.sign(differences) * _beyond_chance(differences, errors, rows)
        groups = {number: self._described(found, counted, at, signs[at]) for at, number in enumerate(present.tolist())}
        periods = len(grouping.starts)
        listed = [
            {"group": title}
            | ({"start": grouping.starts[number].isoformat()} if number < periods else {})
            | groups.get(number, {"rows": 0})
            for number, title in enumerate(grouping.titles)
            if number in groups or number < periods
        ]
        table: dict[str, Any] = {"column": grouping.column, "period": grouping.period, "groups": listed}
        if grouping.period:
            titles = [grouping.titles[number] for number in present[present < periods]]
            own_errors = errors / np.sqrt(np.maximum(1 - rows / rows.sum(), 1e-9))  # Less the pull of all rows.
            table["changes"] = self._changes(titles, found.means, own_errors, rows)
        return table

    def _estimates(self, group_of_row: np.ndarray) -> tuple[Estimates, np.ndarray]:
        """Also the means of the rows as they are exported."""
        members = members_of(group_of_row, np.arange(len(group_of_row)), len(group_of_row))
        rows = members.sum(axis=1)
        counted = members @ self._labelled.amounts / rows[:, None]
        if self._estimator is None:
            return Estimates(rows, 0 * rows, counted, counted, counted, 0 * counted), counted
        return self._estimator(group_of_row), counted

    def _described(self, found: Estimates, counted: np.ndarray, group: int, signs: np.ndarray | None) -> dict[str, Any]:
        figures = described(self._labelled.question, found, group)
        intervals = [figures.pop("mean")] if self._is_rating else list(figures.pop("shares").values())
        cells = [
            self._with_count(intervals[at], self._in_units(counted[group, at]))
            | ({} if signs is None else {"stands_out": int(signs[at])})
            for at in self._order
        ]
        if self._is_rating:
            return figures | {"mean": cells[0]}
        return figures | {"shares": dict(zip((self._labelled.labels[at] for at in self._order), cells, strict=True))}

    def _with_count(self, interval: dict[str, Any], counted: float) -> dict[str, Any]:
        """A reader may count the exported rows, so the interval is stretched to include that."""
        cell = interval | {"counted": counted, "stretched_from": None}
        if self._estimator is None:
            return cell | {"low": None, "high": None}
        end = "low" if counted < interval["low"] else "high" if counted > interval["high"] else None
        return cell | {end: counted, "stretched_from": cell[end]} if end else cell

    def _changes(
        self, titles: list[str], means: np.ndarray, errors: np.ndarray, rows: np.ndarray
    ) -> list[dict[str, Any]]:
        """From the first third of the periods to the last, the largest first."""
        if len(titles) < 2:
            return []
        third = max(1, len(titles) // 3)
        ends = slice(third), slice(len(titles) - third, len(titles))
        weights = [rows[end] / rows[end].sum() for end in ends]
        before, after = ((weight * means[end]).sum(axis=0) for weight, end in zip(weights, ends, strict=True))
        error = np.sqrt(
            sum(((weight * errors[end]) ** 2).sum(axis=0) for weight, end in zip(weights, ends, strict=True))
        )
        real = _beyond_chance(after - before, error, min(rows[end].sum() for end in ends))
        return [
            {
                "label": None if self._is_rating else self._labelled.labels[at],
                "from": {"periods": titles[ends[0]], "estimate": self._in_units(before[at])},
                "to": {"periods": titles[ends[1]], "estimate": self._in_units(after[at])},
            }
            for at in np.argsort(-np.abs(after - before))
            if real[at]
        ]

    def _in_units(self, amount: float) -> float:
        question = self._labelled.question
        return float(question.low + question.span * amount if isinstance(question, Rating) else amount)


def _beyond_chance(differences: np.ndarray, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Chance is to mark any of them, however many there are, in about one table of twenty."""
    needed = np.maximum(-special.ndtri(0.025 / differences.size) * errors, _LEAST_DIFFERENCE)
    return np.abs(differences) >= np.maximum(needed, _FEWEST_ROWS / rows)
