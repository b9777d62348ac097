#pragma once

#include "VectorTypes.hpp"
