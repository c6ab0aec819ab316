"""What users' answers say about their θ, as Gaussian factors with no prior in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.ragged import Ragged, sum_by


@dataclass(frozen=True, eq=False)
class Block:
    """A full k × k matrix for each of n users.

    Attributes:
        users: Shape (n,).
        entries: Shape (n, k), positions in the flat arrays of `Evidence`.
        matrices: Shape (n, k, k).
    """

    users: Indices
    entries: Indices
    matrices: Floats

    def times(self, values: Floats) -> Floats:
        """Each matrix times its user's part of the flat array ``values``, shape (n, k)."""
        return (self.matrices @ values[self.entries][..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each user, the loss ½θᵀΛθ − ηᵀθ on the coordinates O that their answers touch.

    An *entry* is one coordinate of one user. The flat arrays hold one number per entry.

    Attributes:
        users: Who owns each entry.
        coordinates: The coordinate of each entry, increasing within a user.
        information: η.
        precision: The diagonal of Λ.
        blocks: All of Λ, for the users whose Λ is not diagonal.
    """

    users: Ragged
    coordinates: Indices
    information: Floats
    precision: Floats
    blocks: tuple[Block, ...] = ()

    def times(self, theta: Floats) -> Floats:
        """Λθ, for θ given by entry."""
        product = self.precision * theta
        for block in self.blocks:
            product[block.entries] = block.times(theta)
        return product

    def by_coordinate(self, values: Floats, dimension: int) -> Floats:
        """The sum of the entries' ``values`` on each coordinate."""
        return sum_by(self.coordinates, values, dimension)

    def as_blocks(self) -> Iterator[Block]:
        """Every user's Λ in full, the diagonal ones too."""
        yield from self.blocks
        diagonal = np.ones(self.users.count, dtype=bool)
        for block in self.blocks:
            diagonal[block.users] = False
        for users, entries in self.users.of_equal_size(np.flatnonzero(diagonal)):
            yield Block(users, entries, self.precision[entries, None] * np.eye(entries.shape[1]))

    def of_users(self, users: Indices) -> "Evidence":
        """The evidence of these distinct users, in this order."""
        kept = Ragged.of_sizes(self.users.sizes[users])
        moves = self.users.offsets[users] - kept.offsets[:-1]
        entries = np.arange(kept.offsets[-1]) + moves[kept.owners]
        blocks = []
        if self.blocks:
            renumbered = np.full(self.users.count, -1)
            renumbered[users] = np.arange(len(users))
        for block in self.blocks:
            if (stays := renumbered[block.users] >= 0).any():
                owners = renumbered[block.users[stays]]
                moved = block.entries[stays] - moves[owners, None]
                blocks.append(Block(owners, moved, block.matrices[stays]))
        flat = (self.coordinates, self.information, self.precision)
        return Evidence(kept, flat[0][entries], flat[1][entries], flat[2][entries], tuple(blocks))

    def compact(self, dimension: int) -> tuple["Evidence", Indices]:
        """The same evidence on the coordinates that it touches alone, and which those are."""
        touched = np.bincount(self.coordinates, minlength=dimension) > 0
        if touched.all():
            return self, np.arange(dimension)
        renumbered = (np.cumsum(touched) - 1)[self.coordinates]
        return replace(self, coordinates=renumbered), np.flatnonzero(touched)

    def followed_by(self, others: "Evidence") -> "Evidence":
        """These users, then the others."""
        users, entries = self.users.count, len(self.coordinates)
        moved = (Block(b.users + users, b.entries + entries, b.matrices) for b in others.blocks)
        return Evidence(
            Ragged.of_sizes(np.append(self.users.sizes, others.users.sizes)),
            np.append(self.coordinates, others.coordinates),
            np.append(self.information, others.information),
            np.append(self.precision, others.precision),
            (*self.blocks, *moved),
        )
