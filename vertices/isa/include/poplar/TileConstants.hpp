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

// These let code for the matrix unit assemble. It cannot run.
#define TAMP_F16V4_E1_P0 0
#define TAMP_F16V4_E2_P0 0
#define TAMP_F16V4_E2_P1 1
#define TAMP_F16V4_E4_P0 0
#define TAMP_F16V4_E4_P1 1
#define TAMP_F16V4_E4_P2 2
#define TAMP_F16V4_E4_P3 3
#define TAMP_F32_E1_P0 0
#define TAMP_F32_E1_P1 1
#define TAMP_F32_E1_P2 2
#define TAMP_F32_E2_P0 0
#define TAMP_F32_E2_P1 1
#define TAMP_F32_E2_P2 2
#define TAMP_F32_E2_P3 3
#define TAMP_F32_E4_P0 0
#define TAMP_F32_E4_P1 1
#define TAMP_F32_E4_P2 2
#define TAMP_F32_E4_P3 3
#define TAMP_F32_E4_P4 4
#define TAMP_F32_E4_P5 5
#define TAMP_F32_E4_P6 6
#define TAMP_F32_E4_P7 7
#define TSLIC_F16V4_1x4_W0 0
#define TSLIC_F16V4_1x4_W1 1
