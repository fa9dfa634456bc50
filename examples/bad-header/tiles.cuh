#pragma once

#ifndef WARP_SIZE
#define WARP_SIZE 64
#endif

template <int Rows, int Columns>
struct Tile {
  static_assert(Rows * WARP_SIZE == Rows * 32, "a tile is spread over one warp of 32 threads");
  float values[Rows * Columns];
};

#define TILES_OF(R)                                                                              \
  template struct Tile<R, 1>; template struct Tile<R, 2>; template struct Tile<R, 3>;            \
  template struct Tile<R, 4>; template struct Tile<R, 5>; template struct Tile<R, 6>;            \
  template struct Tile<R, 7>; template struct Tile<R, 8>; template struct Tile<R, 9>;

TILES_OF(1) TILES_OF(2) TILES_OF(3) TILES_OF(4) TILES_OF(5)
TILES_OF(6) TILES_OF(7) TILES_OF(8) TILES_OF(9) TILES_OF(10)
