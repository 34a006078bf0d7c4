"""What the commands `aspects` and `clusters` share."""

from dataclasses import asdict
from typing import Any

import click

from preflearn.cli.cluster import scheduler_flag
from preflearn.cli.flags import jobs_flag, seed_flag
from preflearn.cli.help import Purpose, flags_for

sampler_flags = flags_for(
    Purpose.MODEL,
    click.option("--n-draws", type=int, help="The draws to keep in all. The default is 1000."),
    click.option("--n-chains", type=int, help="The number of chains. The default is 4."),
    seed_flag,
    jobs_flag,
    scheduler_flag,
)


def diagnostics_of(model: Any) -> dict[str, Any]:
    """Give the JSON keys `converged` and `diagnostics`."""
    found = None if model.diagnostics_ is None else asdict(model.diagnostics_)
    return {"converged": model.converged_, "diagnostics": found}
