// The base classes of a codelet.
#pragma once

#include <cassert>
#include <cstdint>
#include <cstring>
#include <utility>

#include <ipudef.h>
#include <poplar/AvailableVTypes.h>
#include <poplar/HalfFloat.hpp>
#include <poplar/TileConstants.hpp>
#include <poplar/VectorTypes.hpp>

namespace poplar {

class Vertex {};

class SupervisorVertex {};

class MultiVertex {
public:
  static constexpr unsigned numWorkers() { return CTXT_WORKERS; }
};

template <bool IsSupervisor> using SupervisorVertexIf = std::conditional_t<IsSupervisor, SupervisorVertex, Vertex>;

} // namespace poplar
