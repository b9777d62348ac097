// The IPU's vector types. One declaration a line: the build drops any that a codelet declares for itself.
#pragma once

#include "poplar/HalfFloat.hpp"
#include "poplar/QuarterFloat.hpp"

typedef half half2 __attribute__((vector_size(4)));
typedef half half4 __attribute__((vector_size(8)));
typedef float float2 __attribute__((vector_size(8)));
typedef float float4 __attribute__((vector_size(16), aligned(8)));
typedef char char2 __attribute__((vector_size(2)));
typedef char char4 __attribute__((vector_size(4)));
typedef unsigned char uchar2 __attribute__((vector_size(2)));
typedef unsigned char uchar4 __attribute__((vector_size(4)));
typedef short short2 __attribute__((vector_size(4)));
typedef short short4 __attribute__((vector_size(8)));
typedef unsigned short ushort2 __attribute__((vector_size(4)));
typedef unsigned short ushort4 __attribute__((vector_size(8)));
typedef int int2 __attribute__((vector_size(8)));
typedef int int4 __attribute__((vector_size(16), aligned(8)));
typedef unsigned uint2 __attribute__((vector_size(8)));
typedef unsigned uint4 __attribute__((vector_size(16), aligned(8)));
// `long` has 32 bits and yet is not `int`, which on a host is true only of this type.
typedef wchar_t long2 __attribute__((vector_size(8)));
typedef wchar_t long4 __attribute__((vector_size(16), aligned(8)));
typedef long long longlong2 __attribute__((vector_size(16), aligned(8)));
typedef long long longlong4 __attribute__((vector_size(32), aligned(8)));
typedef half half8 __attribute__((vector_size(16), aligned(8)));
typedef unsigned short rptsize_t;

namespace ipu {}
