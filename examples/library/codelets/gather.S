// Both types move as words.
.globl __runCodelet_Gather___float, __runCodelet_Gather___int
.align 4
__runCodelet_Gather___float:
__runCodelet_Gather___int:
  ld32      $m0, $mvertex_base, 0    // table
  ld32      $m1, $mvertex_base, 1    // indices
  ld32      $m2, $mvertex_base, 2    // their number
  ld32      $m3, $mvertex_base, 3    // y
  bri       2f
1:
  ldz16step $m4, $mzero, $m1+=, 1
  ld32      $a0, $m0, $mzero, $m4
  st32step  $a0, $mzero, $m3+=, 1
2:
  brnzdec   $m2, 1b
  exitz     $mzero
