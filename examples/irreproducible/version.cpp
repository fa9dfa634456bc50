extern "C" int kernels_version() { return 1; }
