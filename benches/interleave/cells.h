// The cells of xtask/corpus/interleave.py: CELL(direction, factor, bits) for each.
#define WIDTHS(direction, factor) \
  CELL(direction, factor, 8) CELL(direction, factor, 16) CELL(direction, factor, 32) CELL(direction, factor, 64)
#define FACTORS(direction) \
  WIDTHS(direction, 2) WIDTHS(direction, 3) WIDTHS(direction, 4) WIDTHS(direction, 5) \
  WIDTHS(direction, 6) WIDTHS(direction, 7) WIDTHS(direction, 8)
#define CELLS FACTORS(load) FACTORS(store)

// A cell takes the records and one pointer for each field. It ignores the others.
typedef void Cell(void *, void *, void *, void *, void *, void *, void *, void *, void *);
