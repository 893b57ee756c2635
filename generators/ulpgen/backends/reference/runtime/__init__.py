"""Runtime support for the compiled operations. It defines primitives, but no intrinsics."""
