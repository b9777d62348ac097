"""The built-in families. Each is a folder, and a line here."""

from vertex_tests.families.conv import options as conv
from vertex_tests.families.multi_slice import options as multi_slice
from vertex_tests.families.nonlinearity import options as nonlinearity
from vertex_tests.families.norms import options as norms
from vertex_tests.families.scaled_add import options as scaled_add

FAMILIES = {
    command.name: command
    for command in (
        scaled_add.COMMAND,
        nonlinearity.COMMAND,
        multi_slice.COMMAND,
        norms.NORM,
        norms.GROUP_NORM,
        conv.COMMAND,
    )
}
SELECTING = tuple(group for family in FAMILIES.values() for group in family.selecting)
SCALARS = tuple(group for family in FAMILIES.values() for group in family.scalars)
