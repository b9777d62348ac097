"""`init`."""

import shlex

from vertex_tests.cli import main


def test_init_prints_a_family_that_runs(cli, write, examples, capfd):
    assert main(["init", str(examples / "squared_loss.cpp"), str(examples / "scaled_add.cpp")]) == 0
    printed = capfd.readouterr().out
    assert "guessed: its length is n" in printed and "is built in" in printed and len(printed.splitlines()) < 25
    write("made.py", printed)
    result = cli("made.py --size 9 --codelets", examples / "squared_loss.cpp")
    assert result.status == 0 and "not checked: the values of" in result.out


def test_the_command_that_it_prints_runs_whatever_the_file_is_called(cli, write, examples, capfd):
    name = "my $HOME; it's.cpp"
    assert main(["init", str(write(name, (examples / "squared_loss.cpp").read_text()))]) == 0
    printed = capfd.readouterr().out
    write("THIS_FILE.py", printed)
    command = printed.splitlines()[0].partition(": ")[2]
    assert shlex.split(command)[-1] == name and cli(command, "--size", 3).status == 0
