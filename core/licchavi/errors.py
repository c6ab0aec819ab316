"""What the library raises and warns about."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show to a user."""


class ConvergenceWarning(RuntimeWarning):
    """A solver reached its iteration limit. The message gives the remaining error."""
