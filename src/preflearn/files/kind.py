"""Whether a table holds votes on items, or rows of features with preferences among labels."""

from dataclasses import replace

from preflearn.errors import PreferenceDataError
from preflearn.files.feature_columns import read_features
from preflearn.files.formats.preflib import Ballots
from preflearn.files.formats.xarff import Relation
from preflearn.files.layouts.choose import find_pairs
from preflearn.files.layouts.labels import RankedLabels, try_labels
from preflearn.files.layouts.matrix import find_matrix
from preflearn.files.layouts.pair_columns import find_pair_columns
from preflearn.files.read_options import LABEL_LAYOUTS, LAYOUTS, ReadOptions
from preflearn.files.roles import Roles
from preflearn.files.table import Table


def is_label_table(table: Table, options: ReadOptions) -> bool:
    """Rankings or classes make a label table if features stand beside them, and else are votes."""
    if options.rows is not None or options.layout not in LAYOUTS or isinstance(table, Relation):
        return True
    of_votes = (options.items, options.first, options.outcome, options.judge, options.group)
    if any(option is not None for option in of_votes) or options.layout not in LABEL_LAYOUTS:
        return False
    if isinstance(table, Ballots) or options.layout == "long" or not len(table):
        return False
    table = replace(table, notes=[])
    try:
        if options.layout == "auto" and _holds_pairs(table, options):
            return False
        labels = try_labels(table, options)
    except PreferenceDataError:
        return False  # The reader of votes meets the same doubt, and says so.
    if labels is None:
        return False
    roles = (
        Roles.find(table, options, labels.layout).used if isinstance(labels, RankedLabels) else ()
    )
    return read_features(table.sample, (*labels.used, *roles), options) is not None


def _holds_pairs(table: Table, options: ReadOptions) -> bool:
    if find_pair_columns(table, options):
        return True
    if options.columns is not None:
        return False
    if find_matrix(table, insist=False):
        return True
    # Features such as x1 and x2 look like two sides, but are measurements and no names.
    pairs = find_pairs(table, options, hard=False)
    return pairs is not None and not any(
        "." in text and table.sample[name].numeric_share == 1
        for name in pairs.used[:2]
        for text in table.sample[name].cells.folded.texts
    )
