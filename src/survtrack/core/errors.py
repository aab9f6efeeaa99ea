"""Errors that a user can act on, and the phrases they share."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """A mistake in the data or settings. The message names the cause and a remedy.

    Example:
        >>> try:
        ...     st.make_model("cox", alhpa=1)
        ... except st.InputError as error:
        ...     print(error)
        Cox has no parameter 'alhpa'. Did you mean 'alpha'?
    """


class UndefinedScoreError(ValueError):
    """A score has no value on these rows. The message gives the reason."""


class BeyondFollowUpWarning(UserWarning):
    """A prediction was asked for at a time later than any the model was trained on."""


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Ctrl-C inside a numba kernel comes out as a SystemError, which would pass for a model's failure."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


def listed(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def suggestion(word: str, known: Sequence[str]) -> str:
    """A sentence that offers the known word closest to `word`, or else lists the known words."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[close[0]]!r}?" if close else f"Choose from: {listed(known, 30)}."
