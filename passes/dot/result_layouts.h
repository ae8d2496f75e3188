// Spreads a dot's result over blocks, warps and threads, so that each loads least. `chained` says
// that results of dots become operands of others.
#pragma once

#include "dialects/ttg/encoding.h"
#include "dialects/ttg/threads.h"

enum { WARP_ROWS = 16 };

// For mma.sync and wgmma.
MmaTiling spread_team(const MultiplyRow *row, Shape rest, Team team, bool chained);
// For tcgen05.
Attr row_encoding(Op dot, Shape part, const MultiplyRow *row, bool chained);
// Without tensor cores.
Attr register_tile_encoding(Op dot);
