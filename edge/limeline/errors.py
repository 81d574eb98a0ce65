"""The failures that we expect. Each message is one line, with the cause and then the remedy."""


class LimelineError(Exception):
    exit_status = 1


class InputError(LimelineError):
    """Bad usage, configuration or input."""

    exit_status = 2


class NothingToLearn(InputError):
    """The frames show no objects riding a belt. Later ones may."""


class Fault(LimelineError):
    """Something broke at run time."""


def first_line(error: BaseException | str) -> str:
    """What a library's exception says, short enough to quote in one of ours."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0][:200]
