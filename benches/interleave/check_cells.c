// Runs each cell of the matrix and checks every byte, with those around its buffers. Exits with 0,
// or with the number of the first wrong cell, from 1. Needs no C library. FIELD_BYTES is the size
// of one field.
#include "cells.h"

#define CELL(direction, factor, bits) Cell direction##_f##factor##_i##bits;
CELLS
#undef CELL

enum { load, store, MARGIN = 64, SIZE = 8 * FIELD_BYTES + 2 * MARGIN };
static _Alignas(64) unsigned char buffers[9][SIZE], expected[9][SIZE];
static unsigned state = 1;

static int is_right(Cell *cell, int direction, int factor, int size) {
  for (int b = 0; b < 9; b++)
    for (int i = 0; i < SIZE; i++) expected[b][i] = buffers[b][i] = (state = state * 1103515245 + 12345) >> 16;
  for (int field = 0; field < factor; field++)
    for (int i = 0; i < FIELD_BYTES; i++) {
      unsigned char *in_field = &expected[1 + field][MARGIN + i];
      unsigned char *in_record = &expected[0][MARGIN + ((i & -size) * factor + field * size) + (i & (size - 1))];
      if (direction == load) *in_field = *in_record; else *in_record = *in_field;
    }
#define AT(b) buffers[b] + MARGIN
  cell(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7), AT(8));
  for (int b = 0; b < 9; b++)
    for (int i = 0; i < SIZE; i++)
      if (buffers[b][i] != expected[b][i]) return 0;
  return 1;
}

static int first_wrong_cell(void) {
  int number = 0;
#define CELL(direction, factor, bits) \
  number++; \
  for (int round = 0; round < 4; round++) \
    if (!is_right(direction##_f##factor##_i##bits, direction, factor, bits / 8)) return number;
  CELLS
  return 0;
}

#if defined __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  long status = first_wrong_cell();
#if defined __x86_64__
  __asm__ volatile("syscall" : : "a"(60), "D"(status));
#elif defined __aarch64__
  __asm__ volatile("mov x0, %0; mov x8, 93; svc 0" : : "r"(status));
#elif defined __arm__
  __asm__ volatile("mov r0, %0; mov r7, #1; svc 0" : : "r"(status));
#elif defined __riscv
  __asm__ volatile("mv a0, %0; li a7, 93; ecall" : : "r"(status));
#endif
}
