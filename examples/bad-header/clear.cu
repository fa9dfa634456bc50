#include "tiles.cuh"

__global__ void clear(Tile<4, 8>* tile) { tile->values[threadIdx.x] = 0; }
