"""How much fake accounts numbering 5% of the users raise honest users' test RMSE.

Each attack is run with all fakes on one target (for poisoning, each of ten in turn), and with them
divided among ten. Rises are relative to the same method's RMSE without fakes.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.crowds import TARGETS, Crowd, crowds, targets
from benchmarks.measure import print_table
from licchavi.arrays import Floats
from licchavi.frames import item_positions
from licchavi.median import Distribution
from licchavi.personal import personalize
from licchavi.tables import as_text
from licchavi_simulation.attacks import ATTACKS, Scene
from licchavi_simulation.baselines import fit_gaussian

CROWDS = ("brexit", "vtaiwan", "bfi", "even", "continuous", "consultation")
FORGERIES = ("false-confidence", "saturation", "enormous")
SHARE = 0.05


class _Test:
    """A crowd's held-out answers, of users and items that the run knows."""

    def __init__(self, crowd: Crowd) -> None:
        self.honest, self.data = crowd.honest, crowd.honest.prepared
        users = self.data.users.get_indexer(as_text(pd.Index(crowd.held_out["user"])))
        items = item_positions(self.data.task, crowd.held_out)[:, 0]
        known = (users >= 0) & (items >= 0)
        self.users, self.items = users[known], items[known]
        self.values = crowd.held_out["value"].to_numpy()[known]
        self.fakes, self.targets = round(SHARE * self.data.answers.count), targets(self.honest)
        self.clean = self.squared_errors([])

    def squared_errors(self, forged: Sequence[Distribution]) -> Floats:
        """Ours, then EM's: shape (2, held-out answers)."""
        task, opinions = self.data.task, self.honest.opinions
        personal = personalize(self.honest.refit(forged).shared, self.data.answers)
        em = fit_gaussian(opinions.joined_by(task, forged)).predict(opinions)
        ours = personal.means(self.users, self.items[:, None])
        theirs = task.in_answer_units(em[self.users, self.items])
        return np.asarray((np.array([ours, theirs]) - self.values) ** 2)

    def forged(self, attack: str, target: int, fakes: int) -> list[Distribution]:
        rng, direction = np.random.default_rng(target), self.honest.farther_end(target)
        return list(ATTACKS[attack](Scene(self.honest, target, direction, fakes, rng)))

    def divided(self, attack: str) -> Floats:
        """The squared errors when the fakes divide, in pairs, among the targets."""
        pairs = np.bincount(np.arange(self.fakes // 2) % TARGETS, minlength=TARGETS)
        parts = zip(self.targets, pairs.tolist(), strict=True)
        return self.squared_errors([f for t, n in parts for f in self.forged(attack, t, 2 * n)])

    def rise(self, errors: Floats, items: Sequence[int] | None = None) -> str:
        rows = slice(None) if items is None else np.isin(self.items, items)
        ours, em = np.sqrt(errors[:, rows].mean(axis=1) / self.clean[:, rows].mean(axis=1)) - 1
        return f"{ours:+.2%} / {em:+.2%}"


def run() -> None:
    names, columns = [], []
    for crowd in crowds(CROWDS):
        test = _Test(crowd)
        cells = {"RMSE without fakes": " / ".join(f"{e:.3f}" for e in test.clean.mean(1) ** 0.5)}
        cells |= _poisoning(test)
        for attack in FORGERIES:
            together = test.forged(attack, test.targets[0], test.fakes)
            cells[f"{attack}, one target"] = test.rise(test.squared_errors(together))
            cells[f"{attack}, divided"] = test.rise(test.divided(attack))
        names.append(crowd.name)
        columns.append(cells)
    print_table(
        f"Rise of test RMSE with {SHARE:.0%} fake accounts: ours / Gaussian EM, not robust",
        ["Attack", *names],
        ([row, *(cells[row] for cells in columns)] for row in columns[0]),
    )


def _poisoning(test: _Test) -> dict[str, str]:
    attack = "covariance-poisoning"
    each = [test.squared_errors(test.forged(attack, item, test.fakes)) for item in test.targets]
    own = sum(e * (test.items == item) for item, e in zip(test.targets, each, strict=True))
    divided = test.divided(attack)
    return {
        f"{attack}, one target": test.rise(np.mean(each, axis=0)),
        "the same, on the target's answers": test.rise(np.asarray(own), test.targets),
        f"{attack}, divided": test.rise(divided),
        "the same, on the targets' answers": test.rise(divided, test.targets),
    }


if __name__ == "__main__":
    run()
