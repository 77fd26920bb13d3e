"""Dates, periods and groups of the findings, and the formulas that steady small groups."""

from datetime import date, timedelta

import numpy as np
import pytest
from scipy import special

from tutelage import InputError
from tutelage.live.learning.novelty import new_words
from tutelage.progress import Reporter
from tutelage.quality.audit import steadying
from tutelage.quality.findings.dates import When, holds_dates, read_dates
from tutelage.quality.findings.grouping import by_period, by_value


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-14", "2025-3-14 23:59:59+11:00", "2025-03-14T01:02:03Z", "2025/03/14", "20250314", "2025年3月14日"),
        *("14.03.2025", "14. 3. 25", "14/03/2025 9:30", "3/14/25 9:30 PM", "03-14-2025"),
        *(
            "14 March 2025",
            "14th Mar, 2025",
            "14/Mar/25 2:10 PM",
            "14MAR2025",
            "March 14, 2025",
            "Fri, 14 Mar 2025 10:00:00 GMT",
        ),
        *("Fri Mar 14 22:10:47 +0000 2025", "45730", "45730.75", "1741953600", "1741953600123"),
    ],
)
def test_spellings_of_one_day(cell):
    assert read_dates([cell], "when") == [When(date(2025, 3, 14))]


def test_cells_that_tell_less_than_a_day_or_nothing():
    cells = [
        "2025-04",
        "04/2025",
        "Apr 2025",
        "2025-Q2",
        "2025",
        "2025-W02",
        "2025-02-30",
        "soon",
        "",
        "12",
        "Marsh 2025",
    ]
    april = date(2025, 4, 1)
    assert read_dates(cells, "when") == [
        *[When(april, "month")] * 3,
        When(april, "quarter"),
        When(date(2025, 1, 1), "year"),
        When(date(2025, 1, 6), "week"),
        *[None] * 5,
    ]
    assert holds_dates(cells[:4]) and not holds_dates(["45730", "2025", "soon"])


def test_the_whole_column_decides_what_comes_first():
    assert read_dates(["03/04/2025", "13/04/2025"], "when")[0].start == date(2025, 4, 3)
    assert read_dates(["03/04/2025", "04/13/2025"], "when")[0].start == date(2025, 3, 4)
    assert read_dates(["03.04.2025"], "when")[0].start == date(2025, 4, 3)
    assert read_dates(["03/04/2025"], "when", day_first=False)[0].start == date(2025, 3, 4)
    for doubtful in (["03/04/2025", "05/05/2025"], ["13/04/2025", "04/13/2025"]):
        with pytest.raises(InputError, match="day_first=True or day_first=False"):
            read_dates(doubtful, "when")


def days(span, rows):
    return [str(date(2024, 12, 30) + timedelta(at * span // rows)) for at in range(rows)]


@pytest.mark.parametrize(
    "span, rows, period",
    [
        (1, 9, "day"),
        (10, 30, "day"),
        (90, 3, "month"),
        (90, 2000, "week"),
        (90, 200, "month"),
        (365, 2000, "month"),
        (1500, 2000, "quarter"),
        (4000, 900, "year"),
    ],
)
def test_periods_suit_the_span_and_the_rows(span, rows, period):
    assert by_period("when", days(span, rows), None, None, Reporter()).period == period


def test_periods_are_in_order_with_their_gaps_and_strays_apart(caplog):
    cells = ["2025-02-03"] * 40 + ["1970-01-01", "", "soon", "NA"] + ["2024-11-30"] * 40
    found = by_period("when", cells, "month", None, Reporter())
    assert found.titles == ["Nov 2024", "Dec 2024", "Jan 2025", "Feb 2025", "(other dates)", "(no date)"]
    assert np.bincount(found.of_row).tolist() == [40, 0, 0, 40, 1, 3]
    assert "'1970-01-01'" in caplog.text and "1 cell could not be read" in caplog.text
    weeks = by_period("when", ["2025-01-05", "2025-01-06"], "week", None, Reporter())
    assert weeks.titles == ["30 Dec 2024", "6 Jan 2025"]


@pytest.mark.parametrize(
    "cells, period, problem",
    [
        (["web", "mail"], None, "no dates"),
        ([""], None, "no dates"),
        (["2025-03"], "week", "only the month"),
        (days(900, 99), "day", "longer"),
    ],
)
def test_columns_that_give_no_periods(cells, period, problem):
    with pytest.raises(InputError, match=problem):
        by_period("when", cells, period, None, Reporter())


def test_values_are_grouped_as_a_reader_would():
    def titles(cells):
        return by_value("c", cells, Reporter()).titles

    assert titles(["NA", "Web", "web", "Web", ""]) == ["Web", "NA", "(blank)"]
    assert titles(["10", "9", "9.0", "NA", "10", "10"]) == ["9", "10", "(blank)"]
    assert titles([str(age) for age in range(20, 70)])[0] == "20 to 29"
    assert titles([f"shop {number}" for number in range(40)])[-1] == "(11 other values)"


def test_a_model_that_explains_a_quarter_lacks_three_times_the_difference_it_sees():
    seen, explained, rest = np.array([[0.02], [-0.02]]), np.array([0.05]), np.array([0.15])
    assert steadying.understatement(seen, np.full(2, 1e9), explained, rest) == pytest.approx(3 * seen, abs=1e-6)
    assert not steadying.understatement(seen, np.full(2, 20.0), explained, rest).any()  # Chance would give as much.


def test_a_shift_is_believed_as_far_as_its_answers_go():
    """Two groups with a precision of 4 and a spread of 1/2 keep half of their difference."""
    errors = steadying.Errors(np.array([[1.0], [0.0]]), np.full((2, 1), 4.0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(steadying, "_SPREADS", {0.5: 1})
        means, variances = steadying.group_shifts(errors, np.zeros((2, 1)))
    assert means.ravel() == pytest.approx([0.25, -0.25])
    assert variances.ravel() == pytest.approx([0.25 * (1 - 0.5 * 0.5)] * 2)


def test_offsets_make_a_label_as_common_as_it_was_given():
    given = np.arange(10_000)[:, None] < 2000
    offsets = steadying.label_offsets(np.full((10_000, 1), 0.5), given, exclusive=False)
    assert special.expit(offsets) == pytest.approx([0.2], abs=1e-3)


@pytest.mark.parametrize("exclusive", [False, True])
def test_shares_are_made_to_add_up(exclusive):
    rng, overall = np.random.default_rng(0), np.array([0.7, 0.3, 0.0])
    shares, sizes = rng.dirichlet([1, 1, 1], 5), np.array([90, 5, 3, 2, 0])
    found = steadying.adding_up(shares, sizes, overall, exclusive)
    assert sizes @ found / 100 == pytest.approx(overall)
    assert found.min() >= 0 and found.max() <= 1
    assert np.allclose(found.sum(axis=1), 1) or not exclusive


def test_new_words_are_far_commoner_and_not_by_chance():
    earlier = ["the card is late"] * 90 + ["the parcel"] * 2 + ["a refund"] * 8
    new = ["the Parcel, the parcel"] * 20 + ["a refund"] * 8 + ["oddly"] + ["the card is late"] * 21
    assert new_words(earlier, new) == ["parcel"]
    assert new_words(earlier, []) == []
