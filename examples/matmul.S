// The MatMul of matmul.py. The supervisor loads w into the matrix unit, and each worker streams its rows of x through.
#include "poplar/TileConstants.hpp"

#define pointers m0:1 // packed: where to load, and where to store
#define ptrX     m2
#define ptrY     m3
#define rows     m4
#define first    m5
#define share    m6

.supervisor
.globl __runCodelet_MatMul
.align 4
__runCodelet_MatMul:
  ld32      $m1, $m0, 1
  put       $CCCSLOAD, $m1
.set word, 0
.rept 32 // a row of w is the four words of one unit
  ld64putcs word
  .set word, word + 1
.endr
  setzi     $m1, .Lworker
  runall    $m1, $m0, 0
  sync      TEXCH_SYNCZONE_LOCAL
  br        $lr

// A row takes four phases, and its results leave during those of the next.
#define STEP(x, phase) f16v4sisoamp $a4:5, x, $azeros, TAMP_F16V4_E4_##phase

.worker
.align 8
.Lworker:
  ld32      $ptrX, $mvertex_base, 0
  ld32      $ptrY, $mvertex_base, 2
  ldz16     $rows, $mvertex_base, 6
  add       $share, $rows, 5
  mul       $share, $share, 10923 // a sixth of 2^16
  shr       $share, $share, 16
  get       $first, $WSR
  and       $first, $first, CSR_W_WSR__CTXTID_M1__MASK
  mul       $first, $first, $share
  sub       $rows, $rows, $first
  min       $rows, $rows, $share
  add       $rows, $rows, -1
  brneg     $rows, .Lend
  shl       $first, $first, 5
  { add      $ptrY, $ptrY, $first;      setzi $a0, 1 << CSR_W_FP_CLR__ZAACC__SHIFT }
  { ld64step $a0:1, $ptrX, $first+=, 1; uput $FP_CLR, $a0 }
  { ld64step $a0:1, $ptrX, $first+=, 1; STEP($a0:1, P0) }
  { ld64step $a0:1, $ptrX, $first+=, 1; STEP($a0:1, P1) }
  { ld64step $a0:1, $ptrX, $first+=, 1; STEP($a0:1, P2) }
  { ld64step $a0:1, $ptrX, $first+=, 1; STEP($a0:1, P3) }
  { ld64step $a0:1, $ptrX, $first+=, 1; STEP($a0:1, P0) }
  add       $ptrX, $ptrX, $first
  tapack    $pointers, $ptrX, $mzero, $ptrY
  { rpt     $rows, (2f - 1f) / 8 - 1; fnop }
1:
  { ldst64pace $a0:1, $a4:5, $pointers+=, $mzero, 0; STEP($a0:1, P1) }
  { ldst64pace $a0:1, $a4:5, $pointers+=, $mzero, 0; STEP($a0:1, P2) }
  { ldst64pace $a0:1, $a4:5, $pointers+=, $mzero, 0; STEP($a0:1, P3) }
  { ldst64pace $a0:1, $a4:5, $pointers+=, $mzero, 0; STEP($a0:1, P0) }
2:
  { st64pace $a4:5, $pointers+=, $mzero, 0; STEP($azeros, P1) }
  { st64pace $a4:5, $pointers+=, $mzero, 0; STEP($azeros, P2) }
  { st64pace $a4:5, $pointers+=, $mzero, 0; STEP($azeros, P3) }
  st64pace  $a4:5, $pointers+=, $mzero, 0
.Lend:
  exitz     $mzero
