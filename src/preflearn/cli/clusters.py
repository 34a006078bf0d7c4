"""`preflearn clusters`: groups of judges with like tastes."""

from pathlib import Path
from typing import Any

import click

from preflearn.cli.cluster import on_cluster
from preflearn.cli.flags import NumberOrWord, output_flags, report_flag, save_flag
from preflearn.cli.input_flags import vote_flags
from preflearn.cli.inputs import read_votes
from preflearn.cli.models import VOTE_MODELS, make_model, save_model
from preflearn.cli.output import emit, note, notes_so_far, records
from preflearn.cli.reporting import write_report
from preflearn.cli.sampling import diagnostics_of, sampler_flags


@click.command()
@click.argument("source", metavar="VOTES")
@click.option(
    "--n-factors",
    type=NumberOrWord(int, "auto"),
    help="The dimensions of a taste. 'auto' is one fewer than the items, and at most 10.",
)
@output_flags
@save_flag
@report_flag
@vote_flags
@sampler_flags
def command(
    source: str,
    format: str | None,
    output: Path | None,
    save: Path | None,
    report: Path | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Find groups of judges with like tastes, and each group's ranking.

    VOTES holds votes with a column of judges, or rankings. As CSV, the result has a row for each
    judge.
    """
    with on_cluster(scheduler):
        votes = read_votes(source, options)
        model = make_model("clusters", VOTE_MODELS, options, seed=seed, jobs=jobs).fit(votes)
    from preflearn.data.result_table import columns_of
    from preflearn.structure.findings import describe_clusters

    overall = model.ranking()
    note(*overall.notes)
    if report:
        from preflearn.report.structure import clusters_report

        write_report(report, clusters_report(model), model)
    if save:
        save_model(save, model)
    columns = {"judge": model.judges_, "cluster": model.clusters_, "certainty": model.certainty_}
    document = {
        "model": type(model).__name__,
        "notes": notes_so_far(),
        **diagnostics_of(model),
        "n_clusters": model.n_clusters_,
        "clusters": [
            {
                "cluster": k,
                "size": size,
                "items": records(columns_of(model.ranking(cluster=k))),
            }
            for k, size in enumerate(model.cluster_sizes_)
        ],
        "judges": records({**columns, "membership": model.membership_}),
        "items": records(columns_of(overall)),
    }
    emit(format, output, text=describe_clusters(model), columns=columns, document=document)
