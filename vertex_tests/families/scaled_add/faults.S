// A += scaleB * B in float, by a supervisor and its workers. It is correct until a macro puts a fault in.
#define VERTEX __runCodelet_ScaledAddSupervisor___float_float_float_false
#define ptrA   m0
#define ptrB   m1
#define count  m2
#define index  m3
#define spare  m4

.globl VERTEX
.supervisor
VERTEX:
  add    $sp, $sp, -16
  ld32   $m1, $m0, 0
  st32   $m1, $sp, 0
  ld32   $m1, $m0, 1
  st32   $m1, $sp, 1
  ldz16  $m1, $m0, 4
  shl    $m1, $m1, 4
  st32   $m1, $sp, 2
  ldz16  $m1, $m0, 5
  st32   $m1, $sp, 3
#ifdef CALLEE_SAVED_REGISTER
  setzi  $m9, work
#endif
  setzi  $m1, work
  runall $m1, $sp, 0
#ifndef MISSING_SYNC
  sync   0
#endif
#ifndef UNBALANCED_STACK
  add    $sp, $sp, 16
#endif
  br     $lr

.worker
work:
  ld32   $ptrA, $mvertex_base, 0
  ld32   $ptrB, $mvertex_base, 1
  ld32   $spare, $mvertex_base, 2
  ld32   $count, $mvertex_base, 3
  ld32   $a0, $spare, 0
#ifndef UNSET_TAS
  uput   $TAS, $a0
#endif
#ifdef SCRATCH_OVERFLOW
  st32   $count, $mworker_base, 1024
#elif defined(STALE_SCRATCH)
  ld32   $spare, $mworker_base, 0
  add    $count, $count, $spare
#elif defined(STORE_TO_CODE)
  setzi  $spare, work
  st32   $count, $spare, 0
#elif defined(ONE_BANK)
  tapack $m6:7, $ptrA, $ptrB, $mzero
  ld2x64pace $a0:1, $a2:3, $m6:7+=, $mzero, 0
#endif
  get    $index, $WSR
  and    $index, $index, 7
  bri    2f
1:
#ifndef UNSET_LANE
  { ld32 $a0, $ptrA, $index; zero $a1 }
#else
  ld32   $a0, $ptrA, $index
#endif
  { ld32 $a2, $ptrB, $index; zero $a3 }
#ifdef ROUND_AHEAD
  add    $spare, $index, 12
  ld32   $a4, $ptrB, $spare
#elif defined(PADDING_LANE)
  add    $spare, $index, 1
  ld32   $a3, $ptrB, $spare
#endif
#ifdef UNSET_ACCUMULATOR
  ld32   $spare, $mvertex_base, 2
  ld32   $a4, $spare, 0
  f32mac $a2, $a4
  f32v2gina $a2:3, $azeros, 0
  f32add $a0, $a0, $a2
#else
  f32v2axpy $azeros, $a2:3, $a0:1
  f32v2axpy $a0:1, $azeros, $azeros
#endif
#ifdef UNSET_LANE
  f32add $a0, $a0, $a1
#endif
  st32   $a0, $ptrA, $index
  add    $index, $index, 6
2:
  cmpult $spare, $index, $count
  brnz   $spare, 1b
  exitz  $mzero
