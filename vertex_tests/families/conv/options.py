"""The command of the convolution vertices."""

from vertex_tests.options.declaration import Command
from vertex_tests.options.groups import Cases

COMMAND = Command(
    "conv",
    "convolutions: AMP, SLIC, and the horizontal and vertical MAC",
    "vertex_tests.families.conv.family:FAMILY",
    own=(Cases,),
)
