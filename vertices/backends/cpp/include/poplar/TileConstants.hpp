// The emulated tile's dimensions. Addresses start at 0.
#pragma once

#define CTXT_WORKERS 6
#define TMEM_SIZE 638976
#define TMEM_ELEMSIZE 16384
#define TMEM_REGION0_BASE_ADDR 0
