#define KERNEL(name) #name,

extern "C" const char* const kernel_names[] = {
#include "kernels.inc"
    nullptr,
};
