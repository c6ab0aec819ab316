"""The skewed-Licchavi penalty that ties a user's θₙ to ρ."""

from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Penalty:
    """A function of the skewed distance s = ‖θₙ − ρ‖_Σ whose slope never exceeds ``radius``.

    With ``floor`` 0 it is eq. 8's wₙ·s, where the radius is the voting right. With ``floor`` 1 its
    kink is rounded off: it is the Gaussian prior's ½s² up to the radius, and linear beyond.
    Either way the minimiser is θₙ = ρ + tΣa, for the pull a and the smallest stretch t ≥ floor
    with aᵀΣa ≤ radius².

    Attributes:
        radius: Shape (users,).
        floor: 0 or 1.
    """

    radius: Floats
    floor: float

    @classmethod
    def of_method(cls, method: str, sizes: Indices, rights: float | Floats) -> "Penalty":
        """The method's penalty. In the paper's, a user with no right is helped as if it were 1."""
        if method != "paper":
            return cls.rounded(sizes)
        each = np.zeros(len(sizes)) + rights
        return cls(np.where(each > 0, each, 1.0), 0.0)

    @classmethod
    def rounded(cls, sizes: Indices) -> "Penalty":
        """The refined penalty, for users with this many coordinates.

        An honest user's aᵀΣa is χ² with k degrees of freedom: the radius is four of its standard
        deviations above its mean.
        """
        degrees = np.maximum(sizes, 1)
        return cls(np.sqrt(degrees + 4 * np.sqrt(2.0 * degrees)), 1.0)

    def __call__(self, distance: Floats) -> Floats:
        inner = np.minimum(distance, self.floor * self.radius)
        return np.asarray(inner**2 / 2 + self.radius * (distance - inner))
