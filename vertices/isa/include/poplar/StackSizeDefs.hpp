// Assembly gets as much more stack as it declares. For C++ the declarations mean nothing.
#pragma once

// clang-format off: this is assembly
#ifdef __ASSEMBLER__
#define FUNCTION_IS_WORKER "ax"
.macro DEF_STACK_USAGE bytes, function:vararg
  .stack_usage \bytes
.endm
.macro DEF_STACK_SIZE_OWN bytes, function:vararg
  .stack_usage \bytes
.endm
.macro DEF_FUNC_CALL_PTRS functions:vararg
.endm
#else
#define DEF_STACK_USAGE(...)
#define DEF_FUNC_CALL_PTRS(...)
#endif
