// A correct codelet: A += scaleB * B in half, on six workers. Its symbol names its variant, so it is found by itself.
#include "poplar/StackSizeDefs.hpp"
#include "poplar/TileConstants.hpp"

#define VERTEX __runCodelet_ScaledAddSupervisor___half_half_half_false

#define ptrA   m0
#define ptrB   m1
#define count  m2
#define worker m3
#define rounds m4
#define offset m5
#define spare  m6

// Leaves the sums of $a0:1 and $a2:3 in $a0:1. f16v4mix gives its result one step late.
.macro SCALE_AND_ADD
  { nop; f16v4mix $azeros, $a0:1, $a2:3 }
  { nop; f16v4gacc $a0:1 }
.endm

DEF_STACK_USAGE 0 VERTEX
.section .text.VERTEX
.globl VERTEX
.type VERTEX, @function
.align 8
VERTEX:
  ld32       $ptrA, $mvertex_base, 0
  ld32       $ptrB, $mvertex_base, 1
  ldz16      $spare, $mvertex_base, 4      // a SCALED_PTR128
  ldz16      $count, $mvertex_base, 5
  shl        $spare, $spare, 4
  ldb16      $a1, $spare, 0
  setzi      $a0, 1.0h
  sort4x16lo $a0, $a0, $a1
  uput       $TAS, $a0
  get        $worker, $WSR
  and        $worker, $worker, CSR_W_WSR__CTXTID_M1__MASK

  // The workers take turns by four elements: (size / 4 + 5 - worker) / 6 rounds each.
  shr        $rounds, $count, 2
  add        $rounds, $rounds, CTXT_WORKERS - 1
  sub        $rounds, $rounds, $worker
  mul        $rounds, $rounds, 21846
  shr        $rounds, $rounds, 17
  shl        $offset, $worker, 3
  rpt        $rounds, (2f - 1f) / 8 - 1
1:
  { ld64     $a0:1, $ptrA, $offset, 0; fnop }
  { ld64     $a2:3, $ptrB, $offset, 0; fnop }
  SCALE_AND_ADD
  { st64step $a0:1, $ptrA, $offset+=, CTXT_WORKERS; fnop }
2:
  // One worker takes the whole tail, so that no word is shared.
  brnz       $worker, .Lend
  andc       $offset, $count, 3
  shl        $offset, $offset, 1
  and        $spare, $count, 2
  { brz      $spare, .Llast; zero $a0:1 }
  { ld32     $a0, $ptrA, $offset, 0; zero $a2:3 }
  ld32       $a2, $ptrB, $offset, 0
  SCALE_AND_ADD
  st32step   $a0, $ptrA, $offset+=, 1
.Llast:
  and        $spare, $count, 1
  { brz      $spare, .Lend; zero $a0:1 }
  { ldb16    $a0, $ptrA, $offset, 0; zero $a2:3 }
  ldb16      $a2, $ptrB, $offset, 0
  SCALE_AND_ADD
  ldb16      $a1, $ptrA, $offset, 1        // the neighbour goes back as it was
  sort4x16lo $a0, $a0, $a1
  st32       $a0, $ptrA, $offset, 0
.Lend:
  exitz      $mzero
.size VERTEX, . - VERTEX
