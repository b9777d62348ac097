// The assembler reads this before each codelet. A compiler for x86 calls a library to convert a half, and ours gives
// the device's result. One for aarch64 has instructions for that, so these macros turn them into calls.

// Sets a symbol for each operand that holds halves, and for each that is a double.
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  .set .Lhalf_h\n, 1
  .set .Lhalf_v\n\().4h, 1
  .set .Lhalf_v\n\().8h, 1
  .set .Ldouble_d\n, 1
.endr

// Fills in a `Conversion` of `conversions.cpp`. The code lies aside and one branch takes the instruction's place,
// because the compiler has counted on the distances of its own branches.
.macro convert to, from, lanes, is_upper
  b 9001f
9002:
  .subsection 1
9001:
  sub sp, sp, 48
  str x30, [sp, 40]
  .if \lanes == 1
    str \from, [sp]
  .else
    st1 {\from}, [sp]
    add x30, sp, 16
    st1 {\to}, [x30]
  .endif
  .set .Lfrom_bytes, 4
  .set .Lto_bytes, 4
  .ifdef .Lhalf_\from
    .set .Lfrom_bytes, 2
  .endif
  .ifdef .Ldouble_\from
    .set .Lfrom_bytes, 8
  .endif
  .ifdef .Lhalf_\to
    .set .Lto_bytes, 2
  .endif
  .ifdef .Ldouble_\to
    .set .Lto_bytes, 8
  .endif
  mov w30, .Lfrom_bytes + (.Lto_bytes << 8)
  movk w30, \lanes + (\is_upper << 8), lsl 16
  str w30, [sp, 32]
  bl vertex_convert_unseen
  .if \lanes == 1
    ldr \to, [sp, 16]
  .else
    add x30, sp, 16
    ld1 {\to}, [x30]
  .endif
  ldr x30, [sp, 40]
  add sp, sp, 48
  b 9002b
  .subsection 0
.endm

// A macro hides the instruction of its name, so it steps aside for a conversion that has no half in it.
.macro intercept name, lanes, is_upper
  .macro \name to, from
    .ifdef .Lhalf_\to
      convert \to, \from, \lanes, \is_upper
    .else
      .ifdef .Lhalf_\from
        convert \to, \from, \lanes, \is_upper
      .else
        .purgem \name
        \name \to, \from
        intercept \name, \lanes, \is_upper
      .endif
    .endif
  .endm
.endm

intercept fcvt, 1, 0
intercept fcvtl, 4, 0
intercept fcvtn, 4, 0
intercept fcvtl2, 4, 1
intercept fcvtn2, 4, 1
