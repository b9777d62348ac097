// A field declares its alignment in its type.
#pragma once

#include "VectorTypes.hpp"
