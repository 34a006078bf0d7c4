"""`preflearn rank`: from a file of votes to a leaderboard."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import preflearn
from preflearn.cli.choices import (
    hand_on,
    has_more_than_a_ranking,
    individual_flag,
    price_attribute,
    price_flag,
    ranking_or_empty,
)
from preflearn.cli.cluster import on_cluster, scheduler_flag
from preflearn.cli.flags import (
    jobs_flag,
    output_flags,
    plot_flag,
    report_flag,
    save_flag,
    seed_flag,
)
from preflearn.cli.help import LongCommand
from preflearn.cli.input_flags import by_flag, control_flag, vote_flags
from preflearn.cli.inputs import read_to_rank
from preflearn.cli.leaderboard import scale_flags, settle_zero
from preflearn.cli.models import (
    RANK_MODELS,
    bradley_terry_flags,
    gp_flags,
    make_model,
    save_model,
    svm_flags,
)
from preflearn.cli.output import emit, note, whole_if_possible
from preflearn.cli.reporting import write_plot, write_report
from preflearn.cli.times import OverTime, over_time_flags


@click.command(
    cls=LongCommand,
    examples=[
        "rank votes.csv --items items.csv --save model.plm",
        "rank conjoint.csv --price price -o worths.xlsx --plot worths.png",
        "rank games.csv --time date --at 2024-06-01",
    ],
    common=["--items", "--model", "--output", "--report", "--plot"],
)
@click.argument("source", metavar="VOTES")
@click.option(
    "--model",
    "model_name",
    type=click.Choice(["auto", *RANK_MODELS]),
    default="auto",
    help="Bradley-Terry, Gaussian process, SVM, the logit for choices, or Bradley-Terry over time. "
    "'auto' takes dynamic with --time, gp when the items have features, and else choice for "
    "choices and rankings.",
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    help="The probability that an interval holds the truth. The default is 0.95.",
)
@click.option("--reference", metavar="ITEM", help="Give scores relative to this item.")
@scale_flags
@control_flag
@by_flag
@click.option("--systems", is_flag=True, help="Rank the systems of a study, and not its items.")
@price_flag
@output_flags
@save_flag
@report_flag
@plot_flag
@vote_flags
@over_time_flags
@bradley_terry_flags
@individual_flag
@gp_flags
@svm_flags
@seed_flag
@jobs_flag
@scheduler_flag
def command(
    source: str,
    model_name: str,
    level: float,
    reference: str | None,
    scale: str,
    since: Path | None,
    systems: bool,
    price: str | None,
    format: str | None,
    output: Path | None,
    save: Path | None,
    report: Path | None,
    plot: Path | None,
    at: str | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Rank items from votes, rankings or choices, with intervals.

    VOTES is a file in any known layout, a study, a quoted glob of parts, or - for standard input.
    """
    from preflearn.item_model import effects_of
    from preflearn.items.leaderboard import Leaderboard
    from preflearn.study.retired import active_ranking, with_retired

    if model_name == "auto" and (options["individual"] or price):
        model_name = "choice"
    in_pairs = bool(options["by"] or options["control"])
    if in_pairs and model_name == "choice":
        raise click.UsageError("--by and --control are for pairs. Use --model bt.")
    earlier, reference = settle_zero(since, scale, reference)
    with on_cluster(scheduler):
        date_order = options["date_order"]
        read = read_to_rank(source, options, model_name, in_pairs=in_pairs, systems=systems)
        votes, name = read.votes, read.model
        price = price_attribute(votes, name, price)
        model = make_model(name, RANK_MODELS, options, seed=seed, jobs=jobs)
        over_time = OverTime.of(model, votes, at, date_order)
        model.fit(votes)
        shown = over_time.shown if over_time else model
        ranking = ranking_or_empty(shown, level, reference)
    board = Leaderboard.of(model, ranking, effects_of(model, level), reference)
    board = board.on_scale(scale, shown)
    board = board.since(earlier) if earlier else board
    ranking = with_retired(model, board.ranking, read.retired)
    note(*ranking.notes, *[ranking.meaning] * bool(len(ranking)), *board.notes)
    if save:
        save_model(save, model)
    about = {
        "model": type(model).__name__,
        "n_comparisons": whole_if_possible(float(ranking.n_comparisons.sum()) / 2),
        "scale": ranking.scale,
        "level": level,
        "reference": reference,
        "reliability": ranking.reliability,
        **(over_time.about() if over_time else {}),
    }
    tables = {**board.tables, "items": ranking}
    if name == "choice" and has_more_than_a_ranking(model, votes):
        files: dict[str, Any] = {"output": output, "report": report, "plot": plot}
        hand_on(model, votes, tables, about, price=price, format=format, **files)
        return
    if report:
        from preflearn.report.leaderboard import leaderboard_report

        active = replace(board, ranking=active_ranking(model, board.ranking, read.retired))
        page = leaderboard_report(active, model, shown, votes)
        write_report(report, over_time.report(page, level) if over_time else page, model)
    if plot and over_time:
        over_time.plot(plot, level)
    elif plot:
        write_plot(plot, preflearn.plots.plot_ranking, ranking)
    emit(format, output, tables, about=about)
