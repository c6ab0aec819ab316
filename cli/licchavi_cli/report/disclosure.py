"""Which items have enough voters for their figures to be shown."""

import numpy as np
from numpy.typing import NDArray

from licchavi.published import PublishedModel

# With one voter, a tally or a score spells out the answer. With two, each can work out the other's.
FEWEST_VOTERS = 3


def is_shown(model: PublishedModel) -> NDArray[np.bool_]:
    """By item, whether its voters hold at least `FEWEST_VOTERS` in voting rights."""
    return np.minimum(model.vote.voters, model.participants) >= FEWEST_VOTERS - 1e-9
