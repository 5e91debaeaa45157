// Times each cell of the matrix, as llc alone compiles it and with our pass first (`our_...`).
#include "cells.h"
#include "race.h"

#define CELL(direction, factor, bits) Cell direction##_f##factor##_i##bits, our_##direction##_f##factor##_i##bits;
CELLS
#undef CELL

// Far enough apart that no store looks like a later load to the CPU, which compares 12 bits.
static _Alignas(4096) char memory[4096];
#define FIELD(n) memory + 1024 + 64 * n
#define ARGUMENTS (memory, FIELD(0), FIELD(1), FIELD(2), FIELD(3), FIELD(4), FIELD(5), FIELD(6), FIELD(7))

int main(void) {
#define CELL(direction, factor, bits) \
  RACE(#direction "_f" #factor "_i" #bits, 20000, direction##_f##factor##_i##bits ARGUMENTS, \
       our_##direction##_f##factor##_i##bits ARGUMENTS);
  CELLS
}
