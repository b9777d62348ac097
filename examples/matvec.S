// The MatVec of matvec.cpp. Each worker takes every sixth row, two columns at a time.
#include "poplar/TileConstants.hpp"

#define ptrA   m0
#define ptrX   m1
#define ptrY   m2
#define height m3
#define pairs  m4
#define row    m5
#define atA    m6
#define atX    m7

.globl __runCodelet_MatVec
.align 8
__runCodelet_MatVec:
  ld32       $ptrA, $mvertex_base, 0
  ld32       $ptrX, $mvertex_base, 1
  ld32       $ptrY, $mvertex_base, 2
  ldz16      $height, $mvertex_base, 6
  ldz16      $pairs, $mvertex_base, 7
  shr        $pairs, $pairs, 1
  get        $row, $WSR
  and        $row, $row, CSR_W_WSR__CTXTID_M1__MASK
  { bri      .Ltest; setzi $a7, 1 << CSR_W_FP_CLR__ZAACC__SHIFT }
.Lrow:
  mul        $atA, $row, $pairs
  shl        $atA, $atA, 3
  { zero     $atX; uput $FP_CLR, $a7 }
  { rpt      $pairs, (2f - 1f) / 8 - 1; fnop }
1:
  { ld64step $a0:1, $ptrA, $atA+=, 1; fnop }
  { ld64step $a2:3, $ptrX, $atX+=, 1; fnop }
  { nop;     f32v2mac $a0:1, $a2:3 }
2:
  f32v2gina  $a0:1, $azeros, 0
  f32add     $a0, $a0, $a1
  st32       $a0, $ptrY, $row
  add        $row, $row, CTXT_WORKERS
.Ltest:
  cmpult     $atX, $row, $height
  brnz       $atX, .Lrow
  exitz      $mzero
