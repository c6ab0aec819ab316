"""The data behind the table of all items, which the page's script sorts, searches and draws."""

from collections.abc import Sequence

import numpy as np

from licchavi.arrays import Floats
from licchavi.published import PublishedModel
from licchavi_cli.report.correction import Corrections
from licchavi_cli.report.disclosure import is_shown
from licchavi_cli.report.highlights import MARGIN
from licchavi_cli.report.ruler import Ruler

MOST_ROWS = 50_000


def listing(
    model: PublishedModel, labels: Sequence[str], changed: Corrections, fakes: Floats
) -> dict[str, object]:
    """Columns for JSON, over the `MOST_ROWS` most answered items.

    The items shown come first, best first, and the columns of figures end with them. The others
    follow in the catalogue's order, because even their rank would give answers away.
    """
    vote, ruler, shown = model.vote, Ruler.of(model), is_shown(model)
    kept = np.sort(np.lexsort((-vote.voters, ~shown))[:MOST_ROWS])
    ranked = kept[shown[kept]]
    ranked = ranked[np.argsort(-vote.score[ranked], kind="stable")]
    rows = np.append(ranked, kept[~shown[kept]]).tolist()
    flags = np.zeros(len(shown), dtype=int)
    flags[changed.clear], flags[changed.reversed] = 1, 2

    def figures(values: Floats) -> object:
        return np.round(values[ranked], ruler.decimals + 3).tolist()

    items = model.task.items
    return {
        "scale": [ruler.low, ruler.high],
        "decimals": ruler.decimals,
        "label": [labels[j] for j in rows],
        "id": ["" if items[j] == labels[j] else items[j] for j in rows],
        "score": figures(vote.score),
        "margin": figures(MARGIN * vote.uncertainty),
        "tally": figures(vote.tally),
        "spread": figures(vote.disagreement),
        "voters": [round(count) for count in vote.voters[ranked].tolist()],
        "fakes": fakes[ranked].astype(int).tolist(),
        "flag": flags[ranked].tolist(),
    }
