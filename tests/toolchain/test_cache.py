"""The cache of builds is never stale, mends itself, and stays small."""

import os
import shutil

import pytest

from vertices.toolchain import cache

LINE = "scaled-add --size 4 -j1 --codelets"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VERTEX_TESTS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def built(recipe, builds, size=5):
    def build(product):
        builds.append(recipe)
        product.write_bytes(b"x" * size)
        return {"recipe": recipe}

    return cache.built(recipe, build, lambda product, facts: (product.read_bytes(), facts))


@pytest.mark.parametrize(("suffix", "scale"), [("cpp", "scaleB[0];"), ("S", "1.0h")])
def test_a_header_that_comes_to_shadow_another_is_seen(suffix, scale, cli, write, examples):
    text = (examples / f"scaled_add.{suffix}").read_text().replace(scale, "SCALE" + ";" * (suffix == "cpp"))
    write(f"k.{suffix}", f'#include "cfg.h"\n{text}')
    write("inc/cfg.h", f"#define SCALE {scale}")
    assert cli(f"{LINE} k.{suffix} -I inc").status == 0
    write("cfg.h", "#define SCALE 2")
    assert cli(f"{LINE} k.{suffix} -I inc").kinds == {"mismatch"}


@pytest.mark.long
def test_a_header_on_the_compilers_own_path_is_seen(cli, write, examples, monkeypatch):
    write("k.cpp", "#include <cfg.h>\n" + (examples / "scaled_add.cpp").read_text().replace("scaleB[0];", "SCALE;"))
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(write("system/cfg.h", "#define SCALE scaleB[0]").parent))
    assert cli(f"{LINE} k.cpp").status == 0
    write("system/cfg.h", "#define SCALE 2")
    assert cli(f"{LINE} k.cpp").kinds == {"mismatch"}


def test_a_python_neighbour_edited_within_the_second_is_seen(cli, write, kernel_file):
    kernel = kernel_file("import near\nv.A[0][:] += near.ONE * v.scaleB[0] * v.B[0][:]")
    for one, status in ((1, 0), (2, 1)):
        os.utime(write("near.py", f"ONE = {one}"), (1e9, 1e9))
        assert cli(LINE, kernel).status == status


@pytest.mark.parametrize("suffix", ["json", "so"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-2], lambda data: data[:-1] + b"\xff"])
def test_a_damaged_entry_is_built_again(suffix, damage, folder):
    builds = []
    sound = built("a", builds)
    (path,) = folder.glob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert built("a", builds) == built("a", builds) == sound and builds == ["a", "a"]


def test_the_cache_may_be_deleted_during_a_build(folder):
    deletions = [lambda: None, lambda: shutil.rmtree(folder)]

    def build(product):
        deletions.pop()()
        product.write_bytes(b"x")
        return {}

    assert cache.built("a", build, lambda product, _: product.read_bytes()) == b"x"


def test_leftovers_and_the_oldest_entries_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 350_000)
    (folder / f"{'0' * 32}.building").mkdir(parents=True)
    (folder / "notes.txt").write_bytes(bytes(10**6))
    builds = []
    for age, recipe in enumerate("abcadab"):
        built(recipe, builds, 100_000)
        for path in folder.iterdir():
            os.utime(path, (min(path.stat().st_mtime, age),) * 2)
    assert builds == [*"abcdb"] and len(list(folder.glob("*.so"))) == 3
    assert not list(folder.glob("*.building")) and (folder / "notes.txt").exists()


def test_the_draft_of_a_killed_report_is_cleared(cli, write):
    draft = write(".report.json.123.part", "{")
    assert cli("scaled-add --vertex aXPlusbY2D --size 1").status == 0 and not draft.exists()
