#include "tiles.cuh"

__global__ void scale(Tile<4, 8>* tile) { tile->values[threadIdx.x] *= 2; }
