// The vector types are all that a host can offer: no intrinsic is emulated.
#pragma once

#include <ipudef.h>
