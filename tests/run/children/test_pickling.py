"""What goes to a child."""

import pickle
from dataclasses import replace

from vertex_tests.fronts.registry import built_in_variants
from vertex_tests.run.children.pickling import packed


def test_a_built_in_variant_is_unpacked_once_and_a_users_each_time():
    for variant in built_in_variants().values():
        first, (second, signature) = (pickle.loads(packed(each)) for each in ([variant], [variant, variant.signature]))
        assert first[0] is second
        assert second.signature is signature
    own = replace(variant, signature=replace(variant.signature, origin="family.py"))
    assert pickle.loads(packed([own]))[0] is not pickle.loads(packed([own]))[0]
