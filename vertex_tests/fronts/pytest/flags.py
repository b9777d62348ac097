"""The options, as pytest spells them."""

from typing import Any

import pytest

from vertex_tests.fronts.commands import IN_PYTEST
from vertex_tests.options.declaration import Option


def flag_of(option: Option) -> str:
    flag = option.flag
    return flag if flag.startswith("--vertex") else "--vertex-" + flag.removeprefix("--")


def given_words(config: pytest.Config) -> dict[Option, Any]:
    given = {option: config.getoption(flag_of(option)) for option in IN_PYTEST}
    return {option: words for option, words in given.items() if words is not None}
