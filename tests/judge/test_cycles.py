import pytest

BODY = "a, b = v.A.cast(np.uint64), v.B.cast(np.uint64)\nmine = slice({})\n"
BODY += "a[mine] = (a[mine].view('f4') + v.scaleB[0] * b[mine].view('f4')).view('u8')"
FLOATS = "ScaledAddSupervisor<float,float,float,false>"


@pytest.mark.parametrize("device", ["Sim2", "IpuModel2"])
def test_the_two_models_agree_on_the_emulators(cli, device):
    result = cli(f"scaled-add -j1 --size 0 7 23 [1000,3] --compare-cycles --device-type {device}")
    assert result.status == 0 and all("model" in line for line in result.out.splitlines() if "cycles" in line)


def test_five_idle_workers_fail_the_comparison(cli, kernel_file):
    def run(share, flags):
        return cli(f"scaled-add --size 1200 {flags} --codelets", kernel_file(BODY.format(share), FLOATS))

    assert run("worker, None, 6", "--compare-cycles").status == 0
    idle = "0, None if worker == 0 else 0"
    assert [finding["field"] for finding in run(idle, "--compare-cycles IpuModel2").findings] == ["cycles"]
    assert run(idle, "--compare-cycles --cycle-threshold 90").status == run(idle, "--compare-cycles Sim21").status == 0
    assert run(idle, "--cycles").report["cases"][0]["modelled_cycles"] == 200 + 6 * (1 + 3 * 600)


def test_cycles_are_one_table_that_points_out_a_slow_tail(cli, examples):
    out = cli("scaled-add --size 23 24 240 --placement near far --cycles --codelets", examples / "scaled_add.S").out
    table = [line.split() for line in out.splitlines() if line.startswith("  ")]
    assert out.count("cycles on Sim2") == 1 and [row[0] for row in table] == ["size", "23", "24", "240", "a"]
    assert "size 23 costs more than the larger size 24" in out
    assert "slow tail" not in cli("scaled-add --size 24 48 240 --cycles --codelets", examples / "scaled_add.S").out
