"""From the shape of a convolution to what its vertex is told: work lists and strides, which must agree."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import NamedTuple

from vertices.model.formats import FLOAT, HALF, Format
from vertices.model.hardware import WORKERS

SLIC_TAPS = 4
_STRIDE_BITS = 10

Rows = list[list[int]]


class Stretch(NamedTuple):
    """Neighbouring results in one line."""

    line: int
    first: int
    length: int


@dataclass(frozen=True)
class Shape:
    """The operands are laid out so, with the part before the bar as the number of the row.

    in       group, in group | line, position, lane, in channel
    weights  group, in group, out group (last first) | tap line, tap, lane, out channel, in channel
    out      group, out group | line, position, lane, out channel
    """

    data: Format
    partials: Format
    n: int  # results in a line
    split: int  # 0 shares them out evenly; any other number is the seed of an uneven split
    lines: int = 1
    groups: int = 1
    ins: int = 1
    outs: int = 1
    tap_lines: int = 1
    taps: int = 1
    lanes: int = 1  # separate convolutions that lie side by side
    in_channels: int = 1
    out_channels: int = 1
    stride: int = 1  # between the inputs of neighbouring results
    dilation: int = 1  # between the inputs of neighbouring taps
    spread: int = 1  # between neighbouring results. Zeros lie between.
    flip: int = 0  # the results of a line lie last first

    @property
    def in_width(self) -> int:
        return (self.n - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    @property
    def out_width(self) -> int:
        return (self.n - 1) * self.spread + 1

    @property
    def in_length(self) -> int:
        return (self.lines + self.tap_lines - 1) * self.in_width * self.lanes * self.in_channels

    @property
    def weights_length(self) -> int:
        return self.tap_lines * self.taps * self.lanes * self.out_channels * self.in_channels

    @property
    def out_length(self) -> int:
        return self.lines * self.out_width * self.lanes * self.out_channels

    @cached_property
    def work(self) -> list[list[Stretch]]:
        """Of each worker."""
        total, rng = self.lines * self.n, Random(self.split * 7919 + self.n)
        if self.split:  # some cuts coincide, which leaves workers idle
            cuts = [rng.randrange(total + 1) for _ in range(rng.choice((0, 1, 3, 5, 5, 5)))]
            cuts += rng.choices([0, total, *cuts], k=WORKERS - 1 - len(cuts))
        else:
            cuts = [min(-(-total // WORKERS) * worker, total) for worker in range(1, WORKERS)]
        return [self._runs(start, end) for start, end in pairwise([0, *sorted(cuts), total])]

    def _runs(self, start: int, end: int) -> list[Stretch]:
        spans = ((line, max(start - line * self.n, 0), min(end - line * self.n, self.n)) for line in range(self.lines))
        return [Stretch(line, first, last - first) for line, first, last in spans if first < last]

    def in_position(self, run: Stretch, tap_line: int = 0, tap: int = 0) -> int:
        return (run.line + tap_line) * self.in_width + run.first * self.stride + tap * self.dilation

    def out_position(self, run: Stretch) -> int:
        return run.line * self.out_width + (self.n - 1 - run.first if self.flip else run.first) * self.spread

    @property
    def out_step(self) -> int:
        return -self.spread if self.flip else self.spread


@dataclass(frozen=True)
class Amp:
    """For ConvPartial1x1Out and ConvPartialnx1. One load of weights covers `height` lines of taps."""

    shape: Shape
    units: int
    height: int = 1

    @property
    def _loads(self) -> int:
        """Of 64 bits, for one input position."""
        return self.shape.in_channels * self.shape.data.size // 8

    def _item(self, run: Stretch, tap_line: int = 0, tap: int = 0) -> list[int]:
        shape = self.shape
        out_offset = shape.out_position(run) * shape.out_channels * shape.partials.size // 8
        return [out_offset, (run.length - 3) % 2**16, shape.in_position(run, tap_line, tap) * self._loads]

    @property
    def items(self) -> list[int]:
        """One for each worker."""
        return [each for runs in self.shape.work for each in (self._item(runs[0]) if runs else [0, 2**16 - 3, 0])]

    @property
    def work_lists(self) -> Rows:
        shape = self.shape
        return [
            [each for run in runs for each in self._item(run, tap_line, tap)]
            for tap_line in range(0, shape.tap_lines, self.height)
            for tap in range(shape.taps)
            for runs in shape.work
        ]

    @property
    def _line_stride(self) -> int:
        return self.shape.in_width if self.height > 1 else 1

    @property
    def in_stride(self) -> int:
        return (self.shape.stride - 1 - (self.height - 1) * self._line_stride) * self._loads + 1

    @property
    def in_line_stride(self) -> int:
        return (self._line_stride - 1) * self._loads + 1

    @property
    def out_stride(self) -> int:
        turning_point = -6 if self.shape.partials is FLOAT else -4
        if self.units > 8:
            turning_point -= 8
        return turning_point + self.shape.out_step * self.shape.out_channels

    @property
    def _strides(self) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
        """In each of the two packed words, lowest first."""
        shape, line = self.shape, self.in_line_stride
        inward = self.in_stride + (2 * line if self.height == 4 else line + 1)
        outward, second = self.out_stride * shape.partials.size // 8, line if self.height == 4 else 1
        if (shape.data, shape.partials, self.units) == (HALF, HALF, 8):
            return (outward + 1, inward, 0), (outward + 1, second, 0)
        ahead = 4 if (shape.data, self.units) == (FLOAT, 16) else 2
        return (outward + ahead, inward, ahead + 1), (outward, second, 0)

    def packed(self, word: int) -> int:
        return sum(each % 2**_STRIDE_BITS << _STRIDE_BITS * at for at, each in enumerate(self._strides[word]))

    @property
    def fits(self) -> bool:
        """PopLibs' planner turns to other variants where the strides or the offsets do not."""
        shape, strides = self.shape, (*self._strides[0], *self._strides[1], self.in_line_stride)
        longest = max(shape.in_length * shape.data.size, shape.out_length * shape.partials.size)
        return longest < 8 * 2**16 and all(
            -(2 ** (_STRIDE_BITS - 1)) <= each < 2 ** (_STRIDE_BITS - 1) for each in strides
        )


def slic_work_lists(shape: Shape) -> Rows:
    return [
        [each for run in runs for each in (shape.in_position(run, 0, tap), shape.out_position(run), run.length)]
        for tap in range(0, shape.taps, SLIC_TAPS)
        for runs in shape.work
    ]


def horizontal_work_lists(shape: Shape) -> Rows:
    return [
        [each for run in runs for each in (shape.out_position(run), run.length, shape.in_position(run, 0, tap))]
        for tap in range(shape.taps)
        for runs in shape.work
    ]


def vertical_work_lists(shape: Shape, is_backwards: bool) -> Rows:
    """An item is some taps of one result. In an uneven split, the next worker has the last tap of each."""
    items: list[list[tuple[int, int, int, int]]] = [[] for _ in range(WORKERS)]
    own = shape.taps - (shape.split % 2 == 1 and shape.taps > 1)
    for worker, runs in enumerate(shape.work):
        for result in (Stretch(run.line, run.first + step, 1) for run in runs for step in range(run.length)):
            for whose, taps in ((worker, range(own)), ((worker + 1) % WORKERS, range(own, shape.taps))):
                for tap in taps[-1:] if is_backwards else taps[:1]:
                    items[whose].append(
                        (shape.out_position(result), tap, shape.in_position(result, 0, tap), len(taps) - 1)
                    )
    return [
        [each for last, (out, *rest) in pairwise([(0,), *sorted(theirs)]) for each in (out - last[0], *rest)]
        for theirs in items
    ]
