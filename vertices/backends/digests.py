"""Says which kernels of a file an edit has changed."""

import hashlib
from collections.abc import Mapping, Sequence


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def by_kernel(shared: Sequence[str], own: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """From the words of each kernel, and those of the rest of the file. A kernel depends on any that it names."""
    named_by_all, of_the_rest, digests = own.keys() & set(shared), digest_of(shared), {}
    for name in own:
        needed, waiting = set[str](), {name, *named_by_all}
        while waiting:
            needed |= waiting
            waiting = (own.keys() & {word for each in waiting for word in own[each]}) - needed
        digests[name] = digest_of(of_the_rest, [own[each] for each in sorted(needed)])
    return digests
