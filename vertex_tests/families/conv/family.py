"""The convolution vertices, as a family."""

from vertex_tests.families.conv.faults import CATALOGUE
from vertex_tests.families.conv.options import COMMAND
from vertex_tests.families.conv.variants import VARIANTS
from vertex_tests.spec.family import Family

FAMILY = Family.of(COMMAND, VARIANTS, faults=CATALOGUE.faults)
