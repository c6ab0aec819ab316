"""What the library raises and warns about."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show to a user."""


class ConvergenceWarning(RuntimeWarning):
    """A solver reached its iteration limit. The message gives the remaining error."""


class RowError(InputError):
    """A row of a table that cannot be used.

    Attributes:
        position: The row's position in the table, from zero.
        cause: What is wrong with it.
    """

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(f"row {position} (counting from 0): {cause}")
        self.position = position
        self.cause = cause
