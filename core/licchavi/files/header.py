"""Finding the header among the first rows, below any title."""

from licchavi.files.names import count_usual
from licchavi.files.table import PADDING

HEAD_ROWS = 50


def find_header(rows: list[list[str]]) -> tuple[int, int]:
    """The header's position in `rows`, and how many usual column names it holds.

    It is the first row with the most usual names. A title or a line of export details is told
    from it by being short, and a row of data by coming after a row that holds numbers.
    """
    filled = [[cell for cell in row if cell.strip(PADDING)] for row in rows]
    fullest = max(map(len, filled))
    enough = min(fullest, max(fullest - 1, 2))  # The corner of a matrix may have no name.
    candidates = []
    for at, cells in enumerate(filled):
        usual = count_usual(cells) if len(cells) >= min(enough, 2) else 0
        if len(cells) >= enough or usual >= 3:
            candidates.append((usual, len(cells) > 2, -at))
            if len(cells) == fullest and any(cell.strip(" -").isdigit() for cell in cells):
                break
    first, best = candidates[0], max(candidates)
    # Without usual names, nothing tells a two-cell line of details from the header of a matrix.
    usual, _, at = best if best[0] > first[0] or best[0] > 0 else first
    return -at, usual
