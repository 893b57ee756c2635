"""The build system: jobs, their cache, the worker pool and the output directory."""
