// The base classes of a codelet.
#pragma once

#include <cassert>
#include <cstdint>
#include <cstring>
#include <utility>

#include <poplar/AvailableVTypes.h>
#include <poplar/TileConstants.hpp>

#include "../ipudef.h"
#include "QuarterFloat.hpp"
#include "VectorTypes.hpp"

#define WORKER_ALIGN

using std::is_integral_v; // PopLibs names it unqualified

namespace poplar {

class Vertex {};

class SupervisorVertex {};

class ExternalExchangeVertex {};

class MultiVertex {
public:
  static constexpr unsigned numWorkers() { return 6; }
};

template <bool IsSupervisor> using SupervisorVertexIf = std::conditional_t<IsSupervisor, SupervisorVertex, Vertex>;

} // namespace poplar
