"""No report takes the place of a file that matters."""

import pytest


@pytest.mark.parametrize("flag", ["--json", "--coverage"])
@pytest.mark.parametrize("target", ["k.S", "link", "constants", "options", "other.cpp"])
def test_a_report_overwrites_no_source(flag, target, cli, write, examples, tmp_path):
    write("k.S", '#include "constants"\n' + (examples / "scaled_add.S").read_text()), write("constants", "// none")
    write("options", "--size 4"), write("other.cpp", "// mine"), (tmp_path / "link").symlink_to("k.S")
    before = (tmp_path / target).read_text()
    assert cli("--codelets k.S @options", flag, target).is_refused_with("would overwrite")
    assert (tmp_path / target).read_text() == before


def test_nor_what_a_kernel_reads_as_it_runs_nor_the_other_report(cli, kernel_file, write):
    data, kernel = write("data.json", "0"), kernel_file("open('data.json').close()")
    assert cli("--size 0 --json data.json --codelets", kernel).is_refused_with("would overwrite")
    assert data.read_text() == "0"
    assert cli("--size 0 --json r --coverage r --codelets", kernel).is_refused_with("which --json writes")


def test_a_replay_writes_no_coverage(cli, examples):
    result = cli("--size 1 --coverage lcov.info --codelets", examples / "scaled_add_overrun.py")
    assert "--coverage" not in result.failed[0]["replay"]
