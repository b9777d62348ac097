"""`--help`."""

import pytest

from vertex_tests.fronts.cli.help import help_for
from vertex_tests.fronts.commands import FAMILIES, TOOLS, options_for


@pytest.mark.parametrize("command", [None, *FAMILIES, *TOOLS])
def test_help_fits_a_screen_and_the_long_one_is_whole(command):
    short, whole = (help_for(command, shows_all=each) for each in (False, True))
    assert len(short.splitlines()) <= 50 and "example: vertex-test" in short
    assert all(option.flag in whole for option in options_for(command))
