// The emulated tile's dimensions and control registers, for C++ and for assembly.
#pragma once

#define CTXT_WORKERS 6
#define TMEM_SIZE 638976
#define TMEM_ELEMSIZE 0x4000
#define TMEM_REGION0_BASE_ADDR 0x4c000
#define TMEM_REGION1_BASE_ADDR 0x80000
#define TMEM_BYTE_MAX_ADDRESS_WIDTH 21
#define TMEM_FULL_ADDRESS_MASK 0x1fffff
#define NUM_STRIDE_BITS 10

#if defined(__IPU__) || defined(__ASSEMBLER__)
#define NUM_WORKERS CTXT_WORKERS
#endif

#define CSR_UPPER_MASK 0xff
#define CSR_W_WSR__INDEX 1
#define CSR_W_WSR__CTXTID_M1__MASK 7
#define CSR_W_FP_STS__INDEX 256
#define CSR_W_FP_CLR__INDEX 257
#define CSR_W_FP_CLR__ZAACC__SHIFT 3
#define CSR_W_FP_CLR__ZAACC__MASK 1
#define CSR_W_FP_CTL__INDEX 258
#define CSR_W_TAS__INDEX 264
#define CSR_W_FP_NFMT__INDEX 265
#define CSR_W_FP_SCL__INDEX 266
#define CSR_W_REPEAT_COUNT__VALUE__MASK 0xffff
#define CSR_S_FP_ICTL__INDEX 32
#define CSR_S_FP_ICTL__NANOO__SHIFT 20
#define CSR_S_FP_ICTL__NANOO__MASK 1
#define CSR_S_FP_INFMT__INDEX 49
#define CSR_S_FP_ISCL__INDEX 51
#define CSR_S_CCCSLOAD__INDEX 80

// The values of the rest are not public. Ours agree with the interpreter.
#define CSR_S_FP_ICTL__OFLO__SHIFT 2
#define CSR_S_FP_ICTL__OFLO__MASK 1
#define CSR_S_FP_ICTL__ESR__SHIFT 19
#define CSR_S_FP_ICTL__ESR__MASK 1
#define TEXCH_SYNCZONE_LOCAL 0
#define TSTACC_P0 0
#define TSTACC_P1 1
#define TISTACC_P0 0
#define TISTACC_P1 1

// The flags of the matrix unit: a mark, the number of engines, and the phase or the column of weights.
#define TAMP_F16V4_E1_P0 0xA10
#define TAMP_F16V4_E1_P1 0xA11
#define TAMP_F16V4_E1_P2 0xA12
#define TAMP_F16V4_E1_P3 0xA13
#define TAMP_F16V4_E2_P0 0xA20
#define TAMP_F16V4_E2_P1 0xA21
#define TAMP_F16V4_E2_P2 0xA22
#define TAMP_F16V4_E2_P3 0xA23
#define TAMP_F16V4_E4_P0 0xA40
#define TAMP_F16V4_E4_P1 0xA41
#define TAMP_F16V4_E4_P2 0xA42
#define TAMP_F16V4_E4_P3 0xA43
#define TAMP_F32_E1_P0 0xB10
#define TAMP_F32_E1_P1 0xB11
#define TAMP_F32_E1_P2 0xB12
#define TAMP_F32_E1_P3 0xB13
#define TAMP_F32_E1_P4 0xB14
#define TAMP_F32_E1_P5 0xB15
#define TAMP_F32_E1_P6 0xB16
#define TAMP_F32_E1_P7 0xB17
#define TAMP_F32_E2_P0 0xB20
#define TAMP_F32_E2_P1 0xB21
#define TAMP_F32_E2_P2 0xB22
#define TAMP_F32_E2_P3 0xB23
#define TAMP_F32_E2_P4 0xB24
#define TAMP_F32_E2_P5 0xB25
#define TAMP_F32_E2_P6 0xB26
#define TAMP_F32_E2_P7 0xB27
#define TAMP_F32_E4_P0 0xB40
#define TAMP_F32_E4_P1 0xB41
#define TAMP_F32_E4_P2 0xB42
#define TAMP_F32_E4_P3 0xB43
#define TAMP_F32_E4_P4 0xB44
#define TAMP_F32_E4_P5 0xB45
#define TAMP_F32_E4_P6 0xB46
#define TAMP_F32_E4_P7 0xB47
#define TSLIC_F16V4_1x3_W0 0xC30
#define TSLIC_F16V4_1x3_W1 0xC31
#define TSLIC_F16V4_1x3_W2 0xC32
#define TSLIC_F16V4_1x3_W3 0xC33
#define TSLIC_F16V4_1x4_W0 0xC40
#define TSLIC_F16V4_1x4_W1 0xC41
#define TSLIC_F16V4_1x4_W2 0xC42
#define TSLIC_F16V4_1x4_W3 0xC43
#define TSLIC_F32_1x3_W0 0xC30
#define TSLIC_F32_1x3_W1 0xC31
#define TSLIC_F32_1x3_W2 0xC32
#define TSLIC_F32_1x3_W3 0xC33
#define TSLIC_F32_1x4_W0 0xC40
#define TSLIC_F32_1x4_W1 0xC41
#define TSLIC_F32_1x4_W2 0xC42
#define TSLIC_F32_1x4_W3 0xC43
