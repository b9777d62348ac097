"""What was inferred of a twin, in a form that a later run can take up for as long as the twin is unchanged."""

from contextlib import suppress
from typing import NamedTuple

from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.inference import inferred, why_uncompared
from vertex_tests.twins.referees.referee import Workshop
from vertex_tests.twins.referees.twin_referee import TwinReferee
from vertex_tests.twins.roles import Roles
from vertex_tests.twins.twin import Shown, Twin
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.digests import digest_of
from vertices.errors import BrokenSide
from vertices.machine.devices import device_named


class Record(NamedTuple):
    variant: Variant
    roles: Roles
    shown: Shown
    is_portable: bool  # which side of the class the twin is
    basis: str


def inferred_or_resumed(
    name: str, seed: int | None, earlier: Record | None, bench: Workshop
) -> tuple[Variant | Untestable, Record | None]:
    """And a new record, if there is one. An `earlier` one must have been made with this seed and these settings."""
    has_only_a_twin = name in bench.codelets.classes and not (
        bench.settings.earlier or bench.codelets.reference_of(name)
    )
    if not has_only_a_twin or bench.kernels[name].traits.refusal:
        return inferred(name, seed, bench), None
    signature, own = bench.codelets.classes[name]
    with suppress(BrokenSide):
        side = earlier and (own.portable() if earlier.is_portable else own)
        if earlier and side and earlier.basis == _basis(name, side, bench):
            twin = Twin(signature, side, device_named(bench.settings.device_type), bench.watch)
            twin.shown = earlier.shown
            bench.referees[name] = TwinReferee(bench, twin, earlier.roles, pads_idle_calls=True)
            return earlier.variant, None
    variant, referee = inferred(name, seed, bench), bench.referees.get(name)
    if not (isinstance(variant, Variant) and variant.listing and isinstance(referee, TwinReferee)):
        return variant, None
    twin = referee.twin
    return variant, Record(variant, referee.roles, twin.shown, twin.kernel is not own, _basis(name, twin.kernel, bench))


def _basis(name: str, twin: CppKernel, bench: Workshop) -> str:
    """The plain side counts even if it is not the twin, because an edit may make it that."""
    own = bench.codelets.classes[name][1]
    code = [(each.runtime.key, each.traits.digest) for each in (twin, own.portable()) if each]
    return digest_of(code, own.members, own.info.workers, own.traits.demands, why_uncompared(twin, name, bench))
