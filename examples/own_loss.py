"""A loss of your own: counts, such as how often someone played a song, with a Poisson likelihood.

Run this file, or give it to the command: ``licchavi fit plays.csv --loss own_loss.py:POISSON``.
"""

import numpy as np
import pandas as pd

from licchavi import CovariantLicchavi, OwnLoss


def poisson(theta, design, counts):
    """The negative log-likelihood and its gradient, where a score is the log of a rate."""
    scores = design @ theta
    return (np.exp(scores) - counts * scores).sum(), design.T @ (np.exp(scores) - counts)


POISSON = OwnLoss(poisson, predict=np.exp)


def main():
    random = np.random.default_rng(0)
    tastes = random.normal(size=(150, 1)) * np.linspace(-0.8, 0.8, 12)
    plays = pd.DataFrame(random.poisson(np.exp(1 + tastes))).rename_axis("user")
    table = plays.reset_index().melt("user", var_name="item")
    test = table.sample(frac=0.25, random_state=0)
    train = table.drop(test.index)

    model = CovariantLicchavi(scale=(0, 100), loss=POISSON).fit(train)
    means = train.groupby("item")["value"].mean()
    errors = {
        "Covariant Licchavi": np.abs(model.predict(test) - test["value"]).mean(),
        "item mean": np.abs(test["item"].map(means) - test["value"]).mean(),
    }
    for name, error in errors.items():
        print(f"{name}: mean error {error:.2f} plays")
    return errors


if __name__ == "__main__":
    main()
