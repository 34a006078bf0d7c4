"""Files as their authors published them. The totals are those of their own documentation."""

import numpy as np
import pytest
from reading import tally, without_ties

from preflearn import (
    BradleyTerry,
    PreferenceDataError,
    read_choices,
    read_comparisons,
    read_label_table,
)

#: Each file's options, its number of items, and the start of its first note.
FILES = {
    "arena/chatbot_arena_human.json": ({}, 20, "26,919 votes: model_a, model_b, winner"),
    "arena/food.csv": ({}, 5, "30 votes: left, right, winner"),
    "arena/llmfao_crowd-comparisons.csv": ({}, 59, "8,931 votes: left, right, winner"),
    "cj/Bisson2019.csv": ({}, 206, "2,060 votes: candidate_chosen beat"),
    "cj/nomoremarking_wheadon2020.csv": ({}, 175, "1,226 votes: chosen beat notChosen"),
    "cj/pwcmp_tmo.csv": ({}, 7, "1,213 votes: condition_A, condition_B, is_A_selected"),
    "counts/baseball.csv": ({}, 7, "273 votes"),
    "counts/celebrities.csv": ({}, 9, "8,424 votes"),
    "counts/citations.csv": ({}, 4, "3,727 votes"),
    "counts/drugrisk_male30.csv": ({}, 6, "720 votes"),
    "counts/heaviness_order1.csv": ({}, 5, "500 votes"),
    "counts/heaviness_order2.csv": ({}, 5, "500 votes"),
    "counts/pudding.csv": ({}, 6, "745 votes"),
    "features/cars_prefs1.csv": ({"layout": "winner-loser", "items": "cars_items1"}, 10, "2,973"),
    "features/flatlizards_contests.csv": ({"items": "flatlizards_items"}, 77, "100 votes"),
    "features/pokemon_combats.csv": ({"items": "pokemon_stats"}, 800, "50,000 votes"),
    "features/springall_contests.csv": ({"items": "springall_items"}, 9, "885 votes"),
    "judges/cems_preferences.csv": ({"items": "cems_schools"}, 6, "4,454 votes"),
    "judges/germanparties2009.csv": ({}, 6, "2,880 votes"),
    "judges/topmodel2007.csv": ({}, 6, "2,880 votes"),
    "judges/ukpconvarg_tv_votes.csv": ({}, 35, "2,964 votes: arg1, arg2, value"),
    "preflib/00002-00000001.soi": ({}, 4, "456 rankings"),
    "preflib/00002-00000001.toc": ({}, 4, "475 rankings"),
    "preflib/00005-00000002.toi": ({"unranked": "worst"}, 6, "8,980 rankings"),
    "preflib/00006-00000001.toc": ({}, 30, "9 rankings"),
    "preflib/00012-00000001.soc": ({}, 11, "30 rankings"),
    "preflib/00024-00000001.soc": ({}, 4, "795 rankings"),
    "preflib/00024-00000004.soc": ({}, 4, "794 rankings"),
    "preflib/00032-00000004.toi": ({}, 12, "15 rankings"),
    "preflib/00034-00000001.soi": ({}, 36, "392 rankings"),
    "preflib/old_format_00012-00000001.soc": ({}, 11, "30 rankings"),
    "rankings/nascar_orderings.csv": ({"items": "nascar_drivers"}, 87, "36 rankings: orders"),
    "rankings/salad_ranks.csv": ({"items": "salad_items"}, 4, "32 rankings: a column of ranks"),
    "sports/international_results.csv": ({}, 337, "49,520 votes"),
    "surveys/starwars_surveymonkey.csv": ({}, 6, "836 rankings"),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_every_file_is_read_and_ranked(data, name):
    path, (options, n_items, summary) = data / "real" / name, FILES[name]
    if "items" in options:
        options = options | {"items": path.with_name(f"{options['items']}.csv")}
    votes = read_comparisons(path, **options)
    assert len(votes.items) == n_items
    assert votes.notes[0].startswith(f"Read {summary}")
    assert np.isfinite(BradleyTerry().fit(votes).ranking().score).all()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("camera_long", "5,312 questions with 26,560 options, by 332 judges, with 10 attributes"),
        ("electricity_long", "4,308 questions with 17,232 options, by 361 judges, with 6 attr"),
        ("game_ranks_wide", "91 questions with 546 options, of 6 items, with 1 attribute"),
        ("heating_wide", "900 questions with 4,500 options, of 5 items, with 3 attributes"),
        ("pizza_maxdiff_qualtrics", "36 questions with 180 options, of 11 items, by 6 judges"),
        ("yogurt_long", "2,412 questions with 9,648 options, of 4 items, by 100 judges, with 2"),
    ],
)
def test_files_of_choices(data, name, expected):
    codes = "2=best,1=worst" if "maxdiff" in name else None
    assert expected in repr(read_choices(data / f"real/choices/{name}.csv", outcome_codes=codes))


def test_totals_of_pairs(data):
    cems = tally(read_comparisons(data / "real/judges/cems_preferences.csv"))
    pair = ("London", "Paris")
    assert (cems[pair], cems[frozenset(pair)], cems[pair[::-1]]) == (186, 26, 91)
    assert tally(read_comparisons(data / "real/counts/celebrities.csv"))["LBJ", "HW"] == 159


def test_preflibs_twin_files_agree(data):
    def read(name, **options):
        return without_ties(read_comparisons(data / "real/preflib" / name, **options))

    assert read("00002-00000001.soi", unranked="worst") == read("00002-00000001.toc")
    assert read("old_format_00012-00000001.soc") == read("00012-00000001.soc")


def test_a_control_column_is_not_taken_for_the_outcome(data):
    with pytest.raises(PreferenceDataError, match="--layout winner-loser"):
        read_comparisons(data / "real/features/cars_prefs1.csv")


def test_a_survey_question_is_picked_by_its_words(data):
    path = data / "real/surveys/starwars_surveymonkey.csv"
    votes = read_comparisons(path, columns="Please rank")
    assert tally(votes) == tally(read_comparisons(path, columns="10-15"))
    assert "Empire Strikes Back" in BradleyTerry().fit(votes).ranking().items[0]


@pytest.mark.parametrize("name", ["iris.csv", "german2005.csv", "cold.csv.gz"])
def test_label_tables_match_numpy(data, name):
    path = data / "benchmarks/label-ranking" / name
    X, Y = read_label_table(path)
    assert np.array_equal(np.hstack([X, Y]), np.loadtxt(path, delimiter=",", skiprows=1))
