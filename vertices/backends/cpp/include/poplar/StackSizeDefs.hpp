// Stack sizes mean nothing on a host.
#pragma once

#define DEF_STACK_USAGE(...)
#define DEF_FUNC_CALL_PTRS(...)
