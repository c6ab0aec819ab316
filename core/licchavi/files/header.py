"""Finding the header among the first rows, below any title."""

import re
from collections.abc import Collection

from licchavi.files.names import ALL_USUAL_NAMES, plain
from licchavi.files.table import PADDING

HEAD_ROWS = 50
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")


def find_header(rows: list[list[str]], chosen: Collection[str]) -> tuple[int, int]:
    """The header's position in `rows`, and how many usual or `chosen` column names it holds.

    It is the first row with the most such names. A title or a line of export details is told from
    it by being short. A row of data is told by its numbers, even if it names an item "movie".
    """
    known = ALL_USUAL_NAMES | set(map(plain, chosen))
    filled = [[cell for cell in row if cell.strip(PADDING)] for row in rows]
    fullest = max(map(len, filled))
    enough = min(fullest, max(fullest - 1, 2))
    best, most, longest, in_data = 0, -1, 0, False
    for at, cells in enumerate(filled):
        if len(cells) <= longest and any(map(_NUMBER.fullmatch, cells)):
            in_data = True
            continue
        names = len(known.intersection(map(plain, cells)))
        # The corner of a matrix may have no name.
        length = len(cells) + (0 < len(cells) < fullest and not rows[at][0].strip(PADDING))
        if length < enough and names < 3:
            continue
        better = names > most or (names == most > 0 and length > longest)
        if better and (names >= 2 or not in_data):
            best, most = at, names
        longest = max(longest, length)
    return best, max(most, 0)
