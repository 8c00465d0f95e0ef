"""The exceptions that satclust raises."""


class InputError(ValueError):
    """Data, a constraint or an option that cannot be used. The message names the cause."""


class TooLargeError(InputError):
    """A job past one of the limits in docs/limits.md."""


class SolverError(RuntimeError):
    """A SAT solver died or answered wrongly, or a constraint's clauses contradict its check."""
