"""`--against`: the user's files as they were at a git revision, or as they are in another folder."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vertex_tests.discover.paths import SUFFIXES
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Earlier, Revisions, Settings
from vertices.errors import UsageError
from vertices.toolchain import cache
from vertices.toolchain.reading import search_path

MOST_KEPT = 8  # revisions in the cache


@dataclass(frozen=True)
class Revision:
    name: str  # that still means the same after the next commit
    root: Path  # of the files as they are now
    tree: Path  # and as they were

    @staticmethod
    def of(text: str, paths: Sequence[str]) -> "Revision":
        """A name that is both a revision and a folder means the revision."""
        if not paths:
            raise UsageError("--against needs files of your own")
        common = Path(os.path.commonpath(paths))
        start = common if common.is_dir() else common.parent
        root = _git(start, "rev-parse", "--show-toplevel")
        if root and (commit := _git(start, "rev-parse", "--verify", "--end-of-options", f"{text}^{{commit}}")):
            return Revision(commit[:12], Path(root), _checked_out(Path(root), commit))
        if os.path.isdir(text):
            tree = Path(text).resolve()
            return Revision(str(tree), _counterpart(tree, start.resolve(), paths), tree)
        where = f"no revision of {root}" if root else f"{start} is in no git repository"
        raise UsageError(f"--against {text!r}: that is no folder, and {where}")

    def then(self, path: str) -> str:
        """What lies outside the root has no history."""
        real = Path(os.path.realpath(os.path.dirname(path))) / os.path.basename(path)
        return str(self.tree / real.relative_to(self.root)) if real.is_relative_to(self.root) else path

    def paths(self, paths: Iterable[str]) -> list[str]:
        """Those that were there; and beside a file, the sources that have gone since, as by a new name."""
        found = [self.then(each) for each in paths if os.path.exists(self.then(each))]
        for folder in dict.fromkeys(os.path.dirname(each) for each in paths if not os.path.isdir(each)):
            old = Path(self.then(os.path.join(folder, "any"))).parent
            gone = set(os.listdir(old) if old.is_dir() else ()) - set(os.listdir(folder))
            found += [str(old / name) for name in sorted(gone) if name.lower().endswith(SUFFIXES)]
        return [each for each in found if not each.lower().endswith(".py")]

    def earlier(self, files: Iterable[str], settings: Settings) -> Earlier:
        """A header that git does not keep is looked for where it is now."""
        folders = [os.path.abspath(each) for each in search_path(settings.include_dir)]
        beside = [each if os.path.isdir(each) else os.path.dirname(each) for each in settings.codelets]
        return Earlier(self.name, tuple(files), tuple(dict.fromkeys([*map(self.then, folders), *folders, *beside])))


def with_earlier_files(given: Options) -> Options:
    """For a run whose files are all loaded together."""
    if not (against := given.of(Revisions).against):
        return given
    settings = given.of(Settings)
    revision = Revision.of(against, settings.codelets)
    return given.with_values(earlier=revision.earlier(revision.paths(settings.codelets), settings), infer=True)


def _git(folder: Path, *arguments: str, **variables: str) -> str | None:
    """None if it fails."""
    try:
        command = ["git", "-C", str(folder), *arguments]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=os.environ | variables)
    except (OSError, ValueError):
        return None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _checked_out(root: Path, commit: str) -> Path:
    """Through an index of our own, so that nothing changes in the user's checkout."""
    folder = cache.directory() / "revisions"
    folder.mkdir(parents=True, exist_ok=True)
    if not (tree := folder / commit).is_dir():
        for old in sorted(folder.iterdir(), key=lambda each: each.stat().st_mtime)[:-MOST_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            index, files = {"GIT_INDEX_FILE": f"{scratch}/index"}, Path(scratch, "files")
            files.mkdir()
            steps = ("read-tree", "--no-sparse-checkout", commit), ("checkout-index", "--all", f"--prefix={files}/")
            if any(_git(root, *step, **index) is None for step in steps):
                raise UsageError(f"--against: git cannot write out the files of {commit[:12]}")
            with suppress(OSError):  # another run has been quicker
                files.rename(tree)
    os.utime(tree)
    return tree


def _counterpart(tree: Path, start: Path, paths: Sequence[str]) -> Path:
    """The folder of which the tree is a copy: that under which most of the sources are found in it."""
    files = [each for path in map(Path, paths) for each in (path.resolve(), *path.resolve().rglob("*"))]
    files = [each for each in files if each.name.lower().endswith(SUFFIXES) and not each.is_relative_to(tree)]
    if not any(each.name.lower().endswith(SUFFIXES) for each in tree.rglob("*")):
        raise UsageError(f"--against: the folder {tree} has no sources")

    def found_under(root: Path) -> int:
        return sum((tree / each.relative_to(root)).exists() for each in files if each.is_relative_to(root))

    return max((start, *start.parents), key=found_under)
