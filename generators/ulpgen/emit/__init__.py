"""Writers that the backends share: LLVM IR, FileCheck patterns, case tables and templates."""
