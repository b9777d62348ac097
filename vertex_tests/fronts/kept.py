"""Keeps the children of the last few calls of `check`, so that a call with a file costs little more than its cases."""

import atexit
import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from vertex_tests.options.groups import Settings
from vertex_tests.run.session import Session
from vertex_tests.spec.variant import Variant

MOST_KEPT = 4


class _Kept(NamedTuple):
    session: Session
    variants: dict[str, Variant]  # all of the user's that it has been asked for


_idle: dict[Hashable, _Kept] = {}  # the one that was used last comes last


@contextmanager
def session_for(settings: Settings, variant: Variant) -> Iterator[Session]:
    """A child that the caller closes is not kept."""
    environment = frozenset(each for each in os.environb.items() if each[0] != b"PYTEST_CURRENT_TEST")
    key = (settings, os.getcwd(), environment)
    variants = {} if variant.signature.is_built_in else {variant.name: variant}
    if kept := _idle.pop(key, None):
        kept.variants.update(variants)
        kept.session.load(list(kept.variants.values()))
    else:
        kept = _Kept(Session(settings, list(variants.values())), variants)
    try:
        yield kept.session
    except BaseException:
        kept.session.close()
        raise
    if _idle.setdefault(key, kept) is not kept:  # another thread has been quicker
        kept.session.close()
    _close(list(_idle)[:-MOST_KEPT])


def _close(keys: list[Hashable]) -> None:
    for key in keys:
        if kept := _idle.pop(key, None):
            kept.session.close()


atexit.register(lambda: _close(list(_idle)))
os.register_at_fork(after_in_child=_idle.clear)
