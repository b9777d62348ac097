// Takes the place of PopLibs' header, which off the device calls no codelet external. The verdict needs the
// truth: C++ that assembly replaces is judged by the IpuModel's rules.
#pragma once

#ifdef POPLIBS_DISABLE_ASM_CODELETS
#define ASM_CODELETS_ENABLED false
#else
#define ASM_CODELETS_ENABLED true
#endif

#define EXTERNAL_CODELET ASM_CODELETS_ENABLED
#define IS_EXTERNAL_CODELET(...) static const bool isExternalCodelet = ASM_CODELETS_ENABLED && (__VA_ARGS__)
