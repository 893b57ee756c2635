#ifndef _GNU_SOURCE
#define _GNU_SOURCE // for exp10, sincos and the functions on __float128
#endif

// These stand in for command-line options, so that `cc file.c -lm` is enough.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma STDC FENV_ACCESS ON
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic pop
#elif defined __GNUC__
#pragma GCC optimize("rounding-math", "signaling-nans", "fp-contract=off", \
                     "no-fp-int-builtin-inexact")
#endif
