// Stand-ins for routines that the SDK links with every program. A user's own definitions win.

// Copies $m8 bytes from $m0 to $m1. Each byte is merged into its word, so nothing else in that word changes.
.section .text._Longmemcpy_entry
.weak _Longmemcpy_entry
.align 4
1:
  ldz8step $m2, $mzero, $m0+=, 1
  and $m3, $m1, 3
  sub $m4, $m1, $m3
  shl $m3, $m3, 3
  ld32 $m5, $m4, 0
  shr $m6, $m5, $m3
  and $m6, $m6, 0xff
  xor $m2, $m2, $m6
  shl $m2, $m2, $m3
  xor $m5, $m5, $m2
  st32 $m5, $m4, 0
  add $m1, $m1, 1
_Longmemcpy_entry:
  brnzdec $m8, 1b
  br $lr
