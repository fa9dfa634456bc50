#include "tiles.cuh"

__global__ void add(Tile<4, 8>* tile) { tile->values[threadIdx.x] += 1; }
