"""Dates, times, durations, units, bands and codes, as real tables spell them."""

import numpy as np
import pandas as pd
import pytest

from runner.data import encode
from runner.errors import InputError


def table(x, name="x"):
    return pd.DataFrame({name: x, "other": np.arange(len(x)) % 3, "y": np.sqrt(np.arange(len(x)) + 2.0)})


def values(read, x, **keys):
    feature = read(table(x), **keys).features[0]
    return feature.kind, feature.values.tolist()


@pytest.mark.parametrize(
    ("texts", "meant"),
    [
        (["2024年3月5日", "2023年12月25日(月)"], ["2024-03-05", "2023-12-25"]),
        (["2024년 3월 5일", "2023. 12. 25. 오후 3:04"], ["2024-03-05", "2023-12-25 15:04"]),
        (["２０２４/０３/０５", "٢٠٢٣-١٢-٢٥"], ["2024-03-05", "2023-12-25"]),
        (["5. März 2024", "25. Dez. 2023"], ["2024-03-05", "2023-12-25"]),
        (["5 févr. 2024", "lundi, 1er août 2022"], ["2024-02-05", "2022-08-01"]),
        (["5 de marzo de 2024", "25-dic-23"], ["2024-03-05", "2023-12-25"]),
        (["5 марта 2024 г.", "25. marraskuuta 2023"], ["2024-03-05", "2023-11-25"]),
        (["Tuesday, March 5th, 2024 at 3 p.m.", "25DEC2023:10:11:12"], ["2024-03-05 15:00", "2023-12-25 10:11:12"]),
        (
            ["Tue, 05 Mar 2024 10:00:00 GMT", "Mon Dec 25 22:19:45 PDT 2023"],
            ["2024-03-05 10:00", "2023-12-25 22:19:45"],
        ),
        (["Tue Mar 05 2024 12:30:00 GMT-0800 (PST)", "2023-Dec-25"], ["2024-03-05 12:30", "2023-12-25"]),
        (["20240305T000000", "20231225 1830"], ["2024-03-05", "2023-12-25 18:30"]),
        (["25.12.2023 18.30.00", "2024-03-05 10:00:00,5"], ["2023-12-25 18:30", "2024-03-05 10:00:00.5"]),
        (["2024年3月5日 午後3時4分", "25-DEC-23 10.30.00 AM"], ["2024-03-05 15:04", "2023-12-25 10:30"]),
        (["2024_03_05", "25 12 2023", "2024-W02"], ["2024-03-05", "2023-12-25", "2024-01-08"]),
        (["Mar-10", "Dec-65"], ["2010-03", "1965-12"]),
        (["25.12.2023, 18:30 Uhr", "25.03.2024 9.05 Uhr"], ["2023-12-25 18:30", "2024-03-25 09:05"]),
        (["25/12/2023 18h30", "25/03/2024 9h05"], ["2023-12-25 18:30", "2024-03-25 09:05"]),
        (["03/2024", "2023M12"], ["2024-03", "2023-12"]),
        (["2024 MAR", "2023 Apr", "5 marca 2024 r."], ["2024-03", "2023-04", "2024-03-05"]),
        (["2024:03:05 10:11:12", "2023-12-25_18-30-00"], ["2024-03-05 10:11:12", "2023-12-25 18:30"]),
        (
            ["2024-03-05 10", "2023-12-25T18", "2023-12-25 18h30"],
            ["2024-03-05 10:00", "2023-12-25 18:00", "2023-12-25 18:30"],
        ),
        (["18:30 25/12/2023", "2024-03-05 10:00:00 Europe/Paris"], ["2023-12-25 18:30", "2024-03-05 10:00"]),
        (["2024-W02-3", "2024W021"], ["2024-01-10", "2024-01-08"]),
        ([202310, 202311, 202312, 202401, 202402], ["2023-10", "2023-11", "2023-12", "2024-01", "2024-02"]),
        ([2023122518 + 10**6 * n for n in range(5)], [f"{2023 + n}-12-25 18:00" for n in range(5)]),
        ([20231225183059 + 10**10 * n for n in range(5)], [f"{2023 + n}-12-25 18:30:59" for n in range(5)]),
        (["2024Q1", "Q4 2023"], ["2024-01", "2023-10"]),
        (
            [20240305, 20231225, 20230101, 20230102, 20230103],
            ["2024-03-05", "2023-12-25", *(f"2023-01-0{d}" for d in "123")],
        ),
    ],
)
def test_a_date_reads_alike_in_any_language_and_order(read, texts, meant):
    data = read(table(texts))

    assert data.features[0].values.tolist() == [pd.Timestamp(text).timestamp() for text in meant]
    assert (encode(data.fold(0).inputs, table(texts)[:1])[0] == data.fold(0).train.x[0]).all()


@pytest.mark.parametrize(
    "texts",
    [
        ["00:30", "18:00", "9:05"],
        ["00.30.00", "18.00.00", "09.05.00"],
        ["0:30 Uhr", "18.00 Uhr", "9:05:00 Uhr"],
        ["00:30 h", "18:00h", "09:05 hrs"],
        ["12:30 AM", "6pm", "9:05:00 a.m."],
        ["上午12:30", "下午6:00", "上午9:05"],
        [pd.Timestamp(text).time() for text in ("00:30", "18:00", "9:05")],
    ],
)
def test_a_time_of_day_gives_its_hours_and_their_phase(read, texts):
    fold = read(table(texts)).fold(0)

    assert values(read, texts) == ("time", [1800, 64_800, 32_700])
    assert fold.inputs["inputs"][:3] == ["x: hours", "x: hour sin", "x: hour cos"] and fold.inputs["format"] == 2
    assert encode(fold.inputs, table(["18:00:00"]))[0][0, :3] == pytest.approx([18, -1, 0], abs=1e-6)


@pytest.mark.parametrize(
    "texts",
    [
        ["26:00:00", "1:30:00", "45:30"],
        ["1 day, 2:00:00", "0 days 01:30:00", "0:45:30"],
        ["1d 2h", "1h30m", "45m 30s"],
        ["26 hrs", "1.5 hours", "45 mins, 30 secs"],
        ["1 Day and 2 Hours", "1 Hour 30 Mins", "45 minutes and 30 seconds"],
        ["26h00", "1h30", "45min 30s"],
        ["26:00 h", "1:30 hrs", "45min 30s"],
        ["P1DT2H", "PT1H30M", "PT45M30S"],
        pd.to_timedelta([93_600, 5400, 2730], "s"),
    ],
)
def test_a_duration_is_its_seconds(read, texts):
    assert values(read, texts) == ("number", [93_600, 5400, 2730])
    assert read(table(texts), target="x").held_targets(0).ravel().tolist() == [93_600, 5400, 2730]


@pytest.mark.parametrize(
    "form", ["{}kg", "{}m2", "{}km/h", "{} sq ft", "{}K", "{} min", '{}"', "{} kilometres", "AUD {}", "฿{}"]
)
def test_a_unit_may_touch_its_number(read, form):
    assert values(read, [form.format(number) for number in (5.5, 8.25, 2)]) == ("number", [5.5, 8.25, 2])


@pytest.mark.parametrize("form", ["${}/month", "${} per month", "€ {} / m²", "{}€/kg", "{} EUR/month"])
def test_a_price_may_be_per_unit(read, form):
    prices = [form.format(number) for number in (5.5, 8.25, 2)]

    assert values(read, prices) == ("number", [5.5, 8.25, 2])
    assert encode(read(table(prices)).fold(0).inputs, table(prices[1:2]))[0][0, 0] == 8.25


def test_money_may_be_in_thousands_and_millions(read):
    amounts = ["$19.4K", "$1.2M", "$950", "-$2 million", "($3k)", "$0.5bn"]

    assert values(read, amounts) == ("number", [19_400, 1_200_000, 950, -2_000_000, -3000, 500_000_000])
    assert read("x;y\n€1,5M;1\n€1.200K;2\n€3K;4\n").features[0].values.tolist() == [1_500_000, 1_200_000, 3000]


@pytest.mark.parametrize(
    "texts",
    [["٧", "١٢٫٥", "١٬٢٠٠"], ["۷", "۱۲.۵", "۱۲۰۰"], ["७ kg", "१२.५ kg", "१,२०० kg"], ["７", "１２．５", "1200"]],
)
def test_a_number_may_have_digits_of_any_script(read, texts):
    assert values(read, texts) == ("number", [7, 12.5, 1200])


@pytest.mark.parametrize("text", ["x,y\n09.2020,1.5\n,2\n10.2020,3\n", "x;y\n09.2020;1,5\n;2\n10.2020;3\n"])
def test_a_month_may_have_a_point_before_its_year(read, write, text):
    data = read(text)
    fold = data.fold(0)

    assert data.columns[0].detail == "2020-09-01 to 2020-10-01"
    assert data.held_targets(0).ravel().tolist() == [1.5, 2, 3]
    assert (encode(fold.inputs, write("x\n10.2020\n", "new.csv"))[0] == fold.train.x[2]).all()


@pytest.mark.parametrize(
    "numbers",
    [
        [202301, 202302, 202303, 202304, 202305],  # running numbers
        [202301, 202302, 202303, 202304, 202401],  # quarters
        ["10.2013", "10.2045", "11.1998"],
        [202310, 202311, 202312, 202313, 202401],
        [2023122524 + 10**6 * n for n in range(5)],
        [202312251860 + 10**8 * n for n in range(5)],
    ],
)
def test_numbers_that_only_resemble_dates_stay_numbers(read, numbers):
    assert values(read, numbers)[0] == "number"


def test_seasons_are_levels_though_some_could_be_months(read):
    seasons = ["2009-10", "2010-11", "2011-12", "2012-13"]

    assert read(table(seasons * 2)).features[0].levels == tuple(seasons)


def test_hours_may_run_to_24(read):
    assert values(read, ["1:00", "23:00", "24:00"]) == ("time", [3600, 82_800, 86_400])


def test_a_unit_may_be_in_any_letter_case_unless_that_makes_it_another(read):
    assert values(read, ["1.5 kg", "2.5 Kg", "3.5KG", "4.5 kg"]) == ("number", [1.5, 2.5, 3.5, 4.5])
    with pytest.raises(InputError, match="different units: 'mW', 'MW'"):
        read(table(["1.5 mW", "2.5 mW", "3.5 MW"]))


def test_a_unit_may_be_singular(read):
    assert values(read, ["1 year", "2 years", "10 years"]) == ("number", [1, 2, 10])


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "2", "3", "4+"],
        ["2", "3", "4", "5more"],
        ["2", "4", "more"],
        ["< 1 year", "1 year", "2 years", "3 years", "10+ years"],
        ["0-17", "18-25", "55+"],
        ["2 BHK", "3 BHK", "4 BHK", "4 Bedroom"],
        ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"],
        ["non-stop", "1 stop", "2 stops", "3 stops"],
        ["08:00-10:00", "10:00-12:00"],
        [f"{number}xx" for number in range(100, 230)],
        [f"{number} {street} St" for number in range(60) for street in ("Oak", "Elm")],
        ["3G", "4G", "5G"],
        ["$25K", "$50K", "$75K", "$100K+"],
        [*map(str, range(10_001, 10_300)), "10001-6789"],
        ["16:10", "16:9", "4:3"],
        ["2010/11", "2011/12", "2012/13"],
        ["Pro 2019", "Pro 2020", "Air 2020"],
        ["Jan-05", "Feb-17", "Mar-31"],
        [*map(str, range(100, 300)), *(f"V{number}" for number in range(10, 22))],
        [*map(str, range(100, 300)), *(f"{number}A" for number in range(100, 112))],
    ],
)
def test_bands_and_codes_are_categories(read, levels):
    assert sorted(read(table(levels * 5)).features[0].levels) == sorted(levels)


@pytest.mark.parametrize("form", ["{0}-AB{1}", "{0}-{1}{1}{1}", "{0}{1}", "{0}{1}{0}"])
def test_codes_that_begin_with_digits_are_identifiers(read, form):
    codes = [form.format(1000 + 37 * row, chr(65 + row % 26)) for row in range(40)]

    assert "identifier" in read(table(codes)).facts.left_out["x"]


MANY = [f"{row + 0.5}" for row in range(30)]
DAYS = pd.date_range("2021-01-01", periods=40)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["1", "2", "3", "unknown"] * 10, "'unknown', which is not a number"),
        (["1", "2", "3"] * 10 + ["3x"], "row 31: 'x' holds '3x', which is not a number"),
        ([*MANY, "<0.5", "low"], "'<0.5', which is not a number. Nor is 'low'"),
        ([*(f"{n} kmpl" for n in MANY), "3.5 km/kg"], "row 31: .* different units: 'kmpl', 'km/kg'"),
        ([*(f"{n}K" for n in MANY), "950"], "not a number"),
        ([*(f"${n}" for n in MANY), "€3"], r"different units: '\$', '€'"),
        ([*(f"${n}/month" for n in MANY), "$3/year"], r"different units: '\$/month', '\$/year'"),
        ([*(f"{n}K" for n in MANY), "1.2M"], "different units: 'K', 'M'"),
        ([*(f"10:{minute}" for minute in range(10, 40)), "soon"], "'soon', which is not a time of day"),
        ([*DAYS.strftime("%Y-%m-%d"), "9999-12-31"], "row 41: .* the years 1000 to 2999"),
        (DAYS.strftime("%y/%m/%d"), "year, day or month may come first"),
    ],
)
def test_a_stray_value_is_refused_for_its_real_cause(read, x, message):
    with pytest.raises(InputError, match=message):
        read(table(x))


@pytest.mark.parametrize("marker", ["9999-12-31", "1900-01-01"])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", None])
def test_a_date_that_stands_for_none_is_refused_until_it_is_named(read, marker, form):
    days = pd.DatetimeIndex([*DAYS, marker])
    x = days.strftime(form) if form else days

    with pytest.raises(InputError, match=f"row 41: .*add '?{marker}'? to `data.missing`"):
        read(table(x))
    assert read(table(x), missing=marker).columns[0].gaps == 1


def test_all_troubles_of_a_file_are_listed_at_once(read):
    with pytest.raises(InputError) as error:
        read("a,b,y\n1,2,3\nten,3,4\n1,2\n4,5,oops\n5,few,6\n7\n")

    assert [line.split(": ")[0].rpartition("t.csv:")[2] for line in str(error.value).splitlines()[1:]] == list("4536")
    assert "wrong in 1 more line: 7" in str(error.value)


def test_a_table_to_predict_on_gets_no_advice_about_the_config(read, write):
    inputs = read("a,b,y\n1,2,3\n2,4,5\n3,5,9\n").fold(0).inputs

    with pytest.raises(InputError, match=r"(?s)3 problems.*has 1 field.*'soon'.*'late'.*leave the cell empty") as error:
        encode(inputs, write("a,b\n1,2\nsoon,2\n3,late\n4\n", "new.csv"))
    assert "data." not in str(error.value)


def test_words_that_differ_only_in_case_are_one_level(read):
    frame = pd.DataFrame(
        {"x": ["a", "A", "Aa", "AA", "ny", "NY"] * 2, "y": ["Red", "red", "Red", "BLUE", "Blue", "Blue"] * 2}
    )
    data = read(frame)

    assert data.features[0].levels == ("A", "AA", "Aa", "NY", "a")
    assert (data.task.classes, data.held_targets(0).ravel().tolist()) == (("Blue", "Red"), [1, 1, 1, 0, 0, 0] * 2)
    assert len(read(frame, categorical=["x", "y"]).task.classes) == 4


def test_na_beside_other_codes_is_a_question(read):
    text = "x,home,y\n1,NA,NA\n2,EU,EU\n3,EU,AS\n4,,EU\n"
    kept = read(text, not_missing="NA")

    with pytest.raises(InputError, match=r"data.not_missing: \[NA\]"):
        read(text)
    assert kept.task.classes == ("AS", "EU", "NA") and read(text, missing="NA").task.classes == ("AS", "EU")
    assert encode(kept.fold(0).inputs, pd.DataFrame({"x": [1], "home": "NA"}))[0].tolist() == [[1, 0, 1]]
    assert "data.not_missing" in read("x,y\n1,NA\n2,Europe\n3,Asia\n").facts.notes[0]


def test_a_target_that_may_be_labels_gets_a_note_until_the_task_is_set(read):
    frame = pd.DataFrame({"x": np.sqrt(range(40)), "y": np.arange(40) % 10})

    assert "set data.task to classification" in read(frame, validation=0.2).facts.notes[0]
    assert not read(frame, validation=0.2, task="regression").facts.notes
