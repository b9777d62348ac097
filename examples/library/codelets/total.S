// Keeps two sums. Each round of four numbers is loaded while the one before is added.
.globl __runCodelet_Total
.align 8
__runCodelet_Total:
  ld32     $m0, $mvertex_base, 0    // x
  ld32     $m1, $mvertex_base, 1    // its size
  { ld32     $m2, $mvertex_base, 2; zero $a6:7 }
  shr      $m1, $m1, 2
  ld64step $a0:1, $mzero, $m0+=, 1
  ld64step $a2:3, $mzero, $m0+=, 1
  bri      2f
1:
  { ld64step $a0:1, $mzero, $m0+=, 1; f32v2add $a6:7, $a6:7, $a0:1 }
  { ld64step $a2:3, $mzero, $m0+=, 1; f32v2add $a6:7, $a6:7, $a2:3 }
2:
  brnzdec  $m1, 1b
  f32add   $a0, $a6, $a7
  st32     $a0, $m2, 0
  exitz    $mzero
