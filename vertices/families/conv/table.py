"""The combination table of the convolution vertices, with PopLibs' state. Every field follows from one `Shape`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from vertices.families.conv import emulator, plans
from vertices.families.conv.plans import SLIC_TAPS, Amp, Shape
from vertices.model.fields import Field, In, Out, Scratch, Value
from vertices.model.formats import FLOAT, HALF, INT, QUARTER, SHORT, UCHAR, UNSIGNED, USHORT, Format
from vertices.model.hardware import WORKERS
from vertices.model.layouts import LIST
from vertices.model.signature import Signature, every
from vertices.model.templates.expansion import declare

_BOTH = (False, True)
_FEW, _SWITCH = range(1, 4), range(2)
_COMMON = {"n": range(1, 2**12 + 1), "split": range(32), "groups": _FEW}
_AMP = "FPType,AccumType,useLimitedVer,use128BitLoad,numConvUnits,convInputLoadElems,disableSR"
_AMP_TYPES = [(HALF, HALF, 8), (HALF, FLOAT, 8), (FLOAT, FLOAT, 8), (HALF, HALF, 16), (FLOAT, FLOAT, 16)]
_SLIC = "FPType,AccumType,outStride,useShortTypes,windowWidth,numConvChains,convGroupsPerGroupVertexType,disableSR"
_SLIC_HEADER = 208  # bytes of the buffer before its row of partials
_MILD_METADATA = tuple(format << 7 | scale % 64 for format in (1, 0) for scale in (0, 0, 1, -1, -3))


def _told(format: Format, derive: Callable[..., int]) -> Value:
    return Value(format, derive=derive)


def _work_lists(format: Format, derive: Callable[..., plans.Rows]) -> In:
    return In(format, rows=True, shape=..., layout=LIST, derive=derive)


def _operands(
    data: Format, *, taps_in_a_row: int = 0, wide: Sequence[str] = (), interleaved: Sequence[str] = ()
) -> dict[str, Field]:
    """`wide` are aligned to 16 bytes."""

    def pieces(conv: Shape) -> int:
        return conv.taps // taps_in_a_row if taps_in_a_row else 1

    shapes = {
        "in": (lambda conv: conv.groups * conv.ins, lambda conv: conv.in_length),
        "weights": (
            lambda conv: conv.groups * conv.ins * conv.outs * pieces(conv),
            lambda conv: conv.weights_length // pieces(conv),
        ),
        "out": (lambda conv: conv.groups * conv.outs, lambda conv: conv.out_length),
    }
    fields = dict[str, Field]()
    for name, shape in shapes.items():
        placed: Any = {"align": 16 if name in wide else 8, "interleaved": name in interleaved}
        placed |= {"rows": True, "shape": shape, "layout": "ONE_PTR"}
        if name == "out":
            fields[name] = Out("AccumType", **placed)
            continue
        fields[name] = In(data, finite=True, metadata=data is QUARTER, **placed)
        if data is QUARTER:
            fields[f"{name}_metadata"] = In(UCHAR, scalar=True, values=_MILD_METADATA)
    return fields


def _variants(
    pattern: str, fields: dict[str, Field], combinations: Iterable[Sequence[Any]], **traits: Any
) -> list[Signature]:
    traits["dims"] = _COMMON | traits["dims"]
    return declare(pattern, fields, workers=WORKERS, combinations=combinations, **traits)


def _amp_variants(data: Format, partials: Format, units: int, is_wide: bool) -> Iterator[Signature]:
    """One pass gives as many output channels as there are units."""
    channels, passes = 32 // data.size, range(1, 2 + ((data, partials) == (HALF, FLOAT)))
    combinations = [(data, partials, True, is_wide, units, 8 // data.size, disables) for disables in _BOTH]
    weights = ["weights"] if is_wide else []
    wide = weights if data is QUARTER else [*weights, "out"]
    dims = {"ins": _FEW, "outs": _FEW, "passes": passes, "stride": _FEW, "flip": _SWITCH}
    traits: dict[str, Any] = {"apart": (("in", "out"),), "requires": lambda amp: amp.fits}
    traits["over_read"] = units * partials.size  # the partials of a position enter a round ahead

    def line(n: int, split: int, groups: int, ins: int, outs: int, passes: int, stride: int, flip: int) -> Shape:
        return Shape(
            data, partials, n, split, 1, groups, ins, outs, 1, 1, 1, channels, units * passes, stride, flip=flip
        )

    yield from _variants(
        f"ConvPartial1x1Out<{_AMP}>",
        {
            **_operands(data, wide=wide, interleaved=[*weights, "out"]),
            "worklists": In(USHORT, align=4, layout="ONE_PTR", length=3 * WORKERS, derive=lambda amp: amp.items),
            "numConvGroupsM1": _told(USHORT, lambda groups: groups - 1),
            "numOutGroupsM1": _told(USHORT, lambda outs: outs - 1),
            "numInGroups": _told(USHORT, lambda ins: ins),
            "transformedInStride": _told(SHORT, lambda amp: amp.in_stride),
            "outChansPerGroup": _told(USHORT, lambda conv: conv.out_channels),
            "transformedOutStride": _told(SHORT, lambda amp: amp.out_stride),
            "inChansPerGroup": _told(USHORT, lambda conv: conv.in_channels),
        },
        combinations,
        dims=dims,
        shared={"conv": line, "amp": lambda conv: Amp(conv, units)},
        emulator=partial(emulator.by_rows, emulator.one_by_one),
        **traits,
    )
    if data is QUARTER:
        return

    def field(
        n: int, split: int, groups: int, ins: int, outs: int, passes: int, stride: int, flip: int,
        lines: int, height: int, outer: int, taps: int, spread: int,
    ) -> Shape:  # fmt: skip
        sizes = (lines, groups, ins, outs, height * outer, taps, 1, channels // height, units * passes)
        return Shape(data, partials, n, split, *sizes, stride, 1, spread, flip)

    yield from _variants(
        f"ConvPartialnx1<{_AMP}>",
        {
            "transformedInStride": _told(UNSIGNED, lambda amp: amp.packed(0)),
            "transformedOutStride": _told(UNSIGNED, lambda amp: amp.packed(1)),
            **_operands(data, wide=weights, interleaved=[*weights, "out"]),
            "zerosInfo": _told(UNSIGNED, lambda conv: conv.out_length),
            "worklists": _work_lists(USHORT, lambda amp: amp.work_lists),
            "numOutGroupsM1": _told(USHORT, lambda outs: outs - 1),
            "numInGroups": _told(USHORT, lambda ins: ins),
            "kernelOuterSizeM1": _told(USHORT, lambda outer: outer - 1),
            "kernelInnerElementsM1": _told(USHORT, lambda taps: taps - 1),
            "numConvGroupsM1": _told(USHORT, lambda groups: groups - 1),
            "ampKernelHeightM1": _told(USHORT, lambda height: height - 1),
            "transformedInRowStride": _told(SHORT, lambda amp: amp.in_line_stride),
            "outChansPerGroup": _told(USHORT, lambda conv: conv.out_channels),
            "inChansPerGroup": _told(USHORT, lambda conv: conv.in_channels),
        },
        combinations,
        dims=dims | {"lines": _FEW, "height": [1, 2, 4], "outer": range(1, 3), "taps": _FEW, "spread": _FEW},
        shared={"conv": field, "amp": lambda conv, height: Amp(conv, units, height)},
        emulator=partial(emulator.by_rows, emulator.n_by_one),
        **traits,
    )


def _slic_variants(partials: Format, chains: int, width: int) -> list[Signature]:
    def shape(n: int, split: int, groups: int, lines: int, kernels: int, channels: int, outStride: int) -> Shape:
        sizes = (lines, groups, 1, 1, 1, SLIC_TAPS * kernels, width // channels, channels, channels)
        return Shape(HALF, partials, n, split, *sizes, outStride)

    buffer = {"length": lambda conv: _SLIC_HEADER // partials.size + conv.out_length, "layout": "ONE_PTR"}
    return _variants(
        f"ConvPartial1xNSLIC<{_SLIC}>",
        {
            **_operands(HALF, taps_in_a_row=SLIC_TAPS, wide=["out"], interleaved=["out"]),
            "outFieldBuffer": Scratch(partials, align=16, interleaved=True, **buffer),  # type: ignore[arg-type]
            "worklists": _work_lists(USHORT, lambda conv: plans.slic_work_lists(conv)),
            "chansPerGroupLog2": _told(UCHAR, lambda channels: channels.bit_length() - 1),
            "outPtrLoadOffset": _told(UCHAR, lambda kernels: 0 if kernels % 2 else 4),
            "numSubKernelsM1": _told(USHORT, lambda kernels: kernels - 1),
            "numConvGroupGroupsM1": _told(USHORT, lambda groups: groups - 1),
        },
        every([HALF], [partials], (1, 2), [True], [SLIC_TAPS], [chains], [width], _BOTH),
        dims={"lines": _FEW, "kernels": _FEW, "channels": [1, 2, 4] if width == 4 else [1]},
        shared={"conv": shape},
        apart=(("in", "out"), ("in", "outFieldBuffer")),
        over_read=128,  # the loads run a window ahead, and a position has up to 32 bytes
        emulator=partial(emulator.by_rows, emulator.slic),
    )


def _horizontal_variants(data: Format, partials: Format, is_limited: bool) -> list[Signature]:
    whole, step = USHORT if is_limited else UNSIGNED, 4 // data.size

    def shape(
        n: int, split: int, groups: int, ins: int, outs: int, lines: int, taps: int, channels: int,
        stride: int, spread: int, flip: int,
    ) -> Shape:  # fmt: skip
        sizes = (lines, groups, ins, outs, 1, taps, 1, channels, 4 // partials.size)
        return Shape(data, partials, n, split, *sizes, stride, 1, spread, flip)

    return _variants(
        "ConvPartialHorizontalMac<FPType,AccumType,useLimitedVer>",
        {
            **_operands(data),
            "zerosInfo": _told(UNSIGNED, lambda conv: conv.out_length),
            "worklists": _work_lists(whole, lambda conv: plans.horizontal_work_lists(conv)),
            "numOutGroupsM1": _told(whole, lambda outs: outs - 1),
            "transformedInStride": _told(UNSIGNED, lambda stride, channels: stride * channels),
            "transformedOutStride": _told(INT, lambda conv: conv.out_step - 1),  # in words, of which a result has one
            "numInGroups": _told(whole, lambda ins: ins),
            "kernelSizeM1": _told(whole, lambda taps: taps - 1),
            "numConvGroupsM1": _told(whole, lambda groups: groups - 1),
            "outChansPerGroup": _told(whole, lambda conv: conv.out_channels),
            "inChansPerGroup": _told(whole, lambda channels: channels),
        },
        [(data, partials, is_limited)],
        dims={
            **dict.fromkeys(("ins", "outs", "lines", "taps"), _FEW),
            "channels": range(step, 20 * step, step),
            "stride": _FEW,
            "spread": _FEW,
            "flip": _SWITCH,
        },
        shared={"conv": shape},
        apart=(("in", "weights"),),
        emulator=partial(emulator.by_rows, emulator.horizontal),
    )


def _vertical_variants(partials: Format, lanes: int) -> list[Signature]:
    wide = ["in", "weights"] if lanes > 4 else []

    def shape(n: int, split: int, groups: int, ins: int, taps: int, stride: int, dilation: int) -> Shape:
        return Shape(HALF, partials, n, split, 1, groups, ins, 1, 1, taps, lanes, 1, 1, stride, dilation)

    room = {"length": lambda conv: WORKERS * conv.out_length, "layout": "ONE_PTR"}
    return _variants(
        "ConvPartialVerticalMac<FPType,AccumType,useLimitedVer,convGroupsPerGroup>",
        {
            **_operands(HALF, wide=wide, interleaved=wide),
            "partials": Scratch(partials, align=16 if wide else 8, interleaved=bool(wide), **room),  # type: ignore[arg-type]
            "zerosInfo": _told(UNSIGNED, lambda conv: conv.out_length),
            "numInGroups": _told(UNSIGNED, lambda ins: ins),
            "numConvGroupsM1": _told(UNSIGNED, lambda groups: groups - 1),
            "worklists": _work_lists(USHORT, lambda conv, flip: plans.vertical_work_lists(conv, flip)),
            "inStride": _told(SHORT, lambda dilation, flip: -dilation if flip else dilation),
            "weightsStride": _told(SHORT, lambda flip: -1 if flip else 1),
        },
        [(HALF, partials, True, lanes)],
        dims={"n": range(1, 501), "ins": _FEW, "taps": range(1, 13), "stride": _FEW, "dilation": _FEW, "flip": _SWITCH},
        shared={"conv": shape},
        apart=(("in", "weights"),),
        emulator=partial(emulator.by_rows, emulator.vertical),
    )


def _all() -> Iterator[Signature]:
    for (data, partials, units), is_wide in every([*_AMP_TYPES, (QUARTER, HALF, 16)], _BOTH):
        yield from _amp_variants(data, partials, units, is_wide)
    for slic in (FLOAT, 2, 4), (HALF, 2, 4), (HALF, 4, 4), (HALF, 4, 8), (HALF, 4, 16):
        yield from _slic_variants(*slic)
    for (data, partials), is_limited in every([(FLOAT, FLOAT), (HALF, FLOAT), (HALF, HALF)], _BOTH):
        yield from _horizontal_variants(data, partials, is_limited)
    for vertical in (FLOAT, 4), (HALF, 4), (HALF, 8), (HALF, 16):
        yield from _vertical_variants(*vertical)


SIGNATURES = sorted(_all(), key=lambda signature: signature.vertex)
