"""The item models that suit some votes, side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from preflearn.cli.evaluation import Evaluation, validate_each
from preflearn.cli.models import ITEM_MODELS, VOTE_MODELS, make_models
from preflearn.cli.output import note, records, whole_if_possible
from preflearn.errors import PreferenceDataError
from preflearn.support.text import counted

if TYPE_CHECKING:
    from preflearn.data.comparisons import Comparisons


def evaluate_votes(
    votes: "Comparisons",
    options: dict[str, Any],
    *,
    models: Sequence[str],
    hold_out: str,
    folds: int,
    seed: int,
    jobs: int,
) -> Evaluation:
    """Cross-validate the named models, or else those that suit the votes, and a coin."""
    from preflearn.items.evaluation import cross_validate, deal_votes

    if hold_out == "items" and votes.features is None:
        raise PreferenceDataError(
            "New items can be predicted only from their features. Give them with --items FILE."
        )
    suited = ["bt"] if votes.features is None else list(ITEM_MODELS)
    built = make_models(models or suited, VOTE_MODELS, options, seed=seed)
    dealt, notes = deal_votes(votes, hold_out, folds, seed)
    note(*notes)
    results = validate_each(
        cross_validate, built, votes, dealt, baseline="coin", jobs=jobs, lenient=not models
    )
    total = whole_if_possible(float(results[0].weight.sum()))
    if not models and hold_out == "comparisons" and votes.judge is not None:
        note(
            "To see whether the judges' own tastes predict better, add --model bt --model clusters."
        )
    note(
        f"{counted(total, 'vote')} scored in {len(dealt)} folds of held-out {hold_out}, with the "
        'standard deviation over the folds. "coin" always says 0.5.'
    )
    measures = {}
    for measure in ("accuracy", "log_loss"):
        measures[measure] = [getattr(result, measure) for result in results]
        measures[f"{measure}_std"] = [result.std(measure) for result in results]
    calibrations = [result.calibration() for result in results]
    measures["calibration_error"] = [calibration.error for calibration in calibrations]
    about = {"hold_out": hold_out, "n_comparisons": total, "n_folds": len(dealt)}
    bands = [records(vars(calibration)) for calibration in calibrations]
    return Evaluation(results, measures, about, {"calibration": bands})
