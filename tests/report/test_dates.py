from datetime import date, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import InputError
from spark_anchor.effects.dates import DateCensus
from spark_anchor.effects.timeline import AUTOMATIC_PERIODS, plan_timeline
from spark_anchor.settings.report import ReportSettings


def placed(texts, **options):
    settings, cells = ReportSettings(time_col="when", **options), pa.array(texts, pa.string())
    census = DateCensus()
    census.add(cells, settings.time_format)
    timeline = plan_timeline(census, "--time-col 'when'", settings.time_format, settings.time_unit)
    assert options or len(timeline.periods) <= AUTOMATIC_PERIODS
    labels = timeline.labels
    return [labels[place] for place in timeline(cells)]


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        ("2009-02-13", ["2009-02-13", " 2009/2/13 ", "20090213", "2009年2月13日", "2009. 2. 13."]),
        ("2009-02-13", ["13.02.2009", "13/2/09", "2/13/2009", "2/13/2009 11:05 PM"]),
        ("2009-02-13", ["13 February 2009", "Feb. 13th, 2009 at 9am", "13-Feb-09"]),
        ("2009-02-13", ["2009-02-13T23:31:30.5-08:00", "2009-02-13 00:00:00.000000Z"]),
        ("2009-02-13", ["Fri Feb 13 23:31:30 +0000 2009", "Fri, 13 Feb 2009 23:31:30 GMT"]),
        ("2009-02-13", ["1234567890", "1234567890123", "1.23456789E9", "20090213T233130Z"]),
        ("2009-02", ["2009-02", "02/2009", "February 2009", "200902", "00/02/2009"]),
        ("2009-02-13", ["02 13, 2009", "2009/02/13 10:15:32 a. m. GMT-5", "39857", "2009021323"]),
        ("2009-02-13", ["2009/02/13 1:15:32 PM GMT+5:30", "13/Feb/09 4:05 PM", "2009 Feb 13"]),
        ("2009-02-13", ["13 février 2009", "13. Februar 2009", "13 de febrero de 2009 10:15"]),
        (
            "2009-02-13",
            ["13 февраля 2009 г.", "2009. február 13.", "13 lutego 2009", "13 Şubat 2009"],
        ),
        ("2009-02", ["Feb-09", "2009 Feb-Mar", "febbraio 2009"]),
        ("2009-02-13", ["1234567890123456", "1234567890123456789", "13022009", "2132009"]),
        ("2009-02-13", ["2/13/09, 2:07\u202fPM", "13.02.2009 14.07", "\u200e13/02/2009"]),
        ("2009 Q3", ["2009Q3", "Q3 2009"]),
        ("1790", ["1790", "1790.0", "00/00/1790"]),
    ],
)
def test_dates_as_people_type_them(expected, texts):
    assert [placed([text])[0] for text in texts] == [expected] * len(texts)


def test_the_column_decides_between_day_and_month():
    assert placed(["03/04/2021", "13/04/2021"], time_unit="month") == ["2021-04"] * 2
    assert placed(["03/04/2021", "03/14/2021"], time_unit="month") == ["2021-03"] * 2
    assert placed(["03/04/2021"], time_format="month-first") == ["2021-03-04"]
    assert placed(["21|04|03"], time_format="%y|%m|%d") == ["2021-04-03"]


def test_a_column_has_one_convention():
    assert placed(["23-01-03"], time_format="year-first") == ["2023-01-03"]
    assert placed(["2023.1"], time_format="%Y.%m") == ["2023-01"]
    years = [f"{year}-{(year + 1) % 100:02}" for year in range(1998, 2015)]
    assert placed(years) == years
    assert placed(["2005-06", "2005-07"]) == ["2005-06", "2005-07"]
    assert placed(["2005-06", "2006-07"], time_unit="decade") == ["2000s"] * 2


@pytest.mark.parametrize(
    ("texts", "months"),
    [
        (["3. listopada 2023", "3. studenoga 2023"], ["2023-10", "2023-11"]),  # Croatian
        (["3 listopada 2023", "3 grudnia 2023"], ["2023-11", "2023-12"]),  # Polish
        (["3. Mrz 2023", "3. Okt 2023"], ["2023-03", "2023-10"]),
    ],
)
def test_a_column_has_one_language(texts, months):
    assert placed(texts, time_unit="month") == months


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["03/04/2021", "2021-01-20"], {}, "'when' are ambiguous.*'03/04/2021'.*day-first"),
        (["13/04/2021", "04/14/2021"], {}, "both day-first.*'13/04/2021'.*'04/14/2021'"),
        (["spring", "7", "May 5", "May 15", "ABC-2009"], {}, "no date.*'7'.*`time_format`"),
        (["23-01-03", "23-02-28"], {}, "the year could be first or last.*year-first"),
        (["2023.09", "2023.1", "2023.11"], {}, "'2023.1', whose last digit may be"),
        (["19358", "19400"], {}, "may count days from 1900"),
        ([None, ""], {}, "no values"),
        (["1990", "1991"], {"time_unit": "month"}, "finer than the dates.*`time_unit` year"),
        (["1990-01-01", "2020-01-01"], {"time_unit": "day"}, "10,958 periods.*unit` month"),
        (["1990"], {"time_format": "dmy"}, "`time_format` must be auto or day-first"),
    ],
)
def test_what_cannot_be_placed_is_refused_by_name(texts, options, message):
    with pytest.raises(InputError, match=message):
        placed(texts, **options)


def test_odd_dates_are_counted_apart_and_leave_the_periods_alone():
    days = [f"{date(2009, 1, 1) + timedelta(n):%d/%m/%Y}" for n in range(365)]
    odd = [None, "NA", "31/02/2009", "02/25/2009", "2009", "31/12/9999"]
    found = placed(days + odd)
    assert found[:365] == [f"2009-{day[3:5]}" for day in days]
    apart = ["(missing)"] * 2 + ["(unreadable)"] * 2 + ["(too vague)", "(far from the rest)"]
    assert found[365:] == apart


@given(st.dates(date(1000, 1, 6)))
def test_each_unit_names_the_period_that_holds_the_day(day):
    expected = {
        "week": str(day - timedelta(day.weekday())),
        "month": str(day)[:7],
        "quarter": f"{day.year} Q{(day.month + 2) // 3}",
        "decade": f"{str(day)[:3]}0s",
    }
    assert {unit: placed([str(day)], time_unit=unit)[0] for unit in expected} == expected


@given(st.lists(st.text("0123456789/-.: TQeMay") | st.dates().map(str), max_size=20))
def test_any_column_gets_a_bounded_timeline_or_our_error(texts):
    try:
        assert len(placed(texts)) == len(texts)
    except InputError as error:
        assert "`time_col` 'when'" in str(error)
