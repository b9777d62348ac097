"""Faults in a convolution vertex. Each is the 1x1 kernel below, with one thing wrong."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vertex_tests.families.conv.variants import VARIANTS
from vertex_tests.spec.faults import Catalogue
from vertices.model.formats import Array

ONE_BY_ONE = "ConvPartial1x1Out<half,float,true,false,8,4,false>"

CATALOGUE = Catalogue(VARIANTS)
fault = CATALOGUE.fault


class Share(NamedTuple):
    """A worker's share of one output row."""

    out: Any
    results: Array  # the indices of its elements, by position and channel
    inputs: list[Array]  # for each input group
    weights: list[Array]

    def sums(self) -> Array:
        return sum(x.astype(np.float32) @ w.T for x, w in zip(self.inputs, self.weights, strict=True))  # type: ignore[return-value]


def jobs(
    v: Any, worker: int, *, least: int = 0, strides: bool = True, flips: bool = True, last_first: bool = True
) -> Iterator[Share]:
    first_out, count, first_in = (int(each) for each in v.worklists[3 * worker : 3 * worker + 3])
    steps, channels, outs = (
        np.arange(max((count + 3) % 2**16, least))[:, None],
        v.outChansPerGroup,
        v.numOutGroupsM1 + 1,
    )
    inputs = 4 * first_in + 4 * (v.transformedInStride + 3 if strides else 4) * steps + np.arange(16)
    results = 2 * first_out + (v.transformedOutStride + 6 if flips else channels) * steps + np.arange(channels)
    for row, out in enumerate(v.out):
        rows = range(row // outs * v.numInGroups, (row // outs + 1) * v.numInGroups)
        column = outs - 1 - row % outs if last_first else row % outs
        weights = [v.weights[each * outs + column][:].reshape(channels, 16) for each in rows]
        yield Share(out, results, [v["in"][each][inputs] for each in rows], weights)


@fault("mismatch", ONE_BY_ONE)
def input_stride_ignored(v: Any, worker: int) -> None:
    """the inputs are taken to be next to each other"""
    for job in jobs(v, worker, strides=False):
        job.out[job.results] = job.sums()


@fault("overrun", ONE_BY_ONE)
def flip_ignored(v: Any, worker: int) -> None:
    """a flipped output is written forwards"""
    for job in jobs(v, worker, flips=False):
        job.out[job.results] = job.sums()


@fault("mismatch", ONE_BY_ONE)
def output_groups_in_order(v: Any, worker: int) -> None:
    """the weights of the output groups are taken first to last"""
    for job in jobs(v, worker, last_first=False):
        job.out[job.results] = job.sums()


@fault("race", ONE_BY_ONE)
def idle_worker_works(v: Any, worker: int) -> None:
    """a worker with a count of 0 computes one position"""
    for job in jobs(v, worker, least=1):
        job.out[job.results] = job.sums()


@fault("uninitialised", ONE_BY_ONE)
def partials_not_zeroed(v: Any, worker: int) -> None:
    """the first input group is added to what the output held"""
    for job in jobs(v, worker):
        job.out[job.results] += job.sums()


@fault("mismatch", ONE_BY_ONE)
def partials_in_half(v: Any, worker: int) -> None:
    """the sum of each input group is rounded to half"""
    for job in jobs(v, worker):
        parts = (job._replace(inputs=[x], weights=[w]).sums() for x, w in zip(job.inputs, job.weights, strict=True))
        job.out[job.results] = sum(each.astype(np.float16).astype(np.float32) for each in parts)
