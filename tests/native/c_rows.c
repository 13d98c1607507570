/* Decides rows through the C interface, one at a time and then together, and prints as JSON the seconds that
 * one took and the number of allocations.
 *   patrec_c_rows MODEL double|float|text ROWS OUT.f64
 * Each cell of text ends with a zero byte. OUT gets the decisions of both passes, as `record` writes them. */
#include <patrec/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "allocations.h"

static void check(int is_right, const char* message) {
  if (is_right) return;
  fprintf(stderr, "%s %s\n", message, patrec_last_error());
  exit(EXIT_FAILURE);
}

static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  check(file != NULL && fseek(file, 0, SEEK_END) == 0, path);
  *size = (size_t)ftell(file);
  char* bytes = malloc(*size);
  rewind(file);
  check(bytes != NULL && fread(bytes, 1, *size, file) == *size, path);
  fclose(file);
  return bytes;
}

/* Turns `size` from that of the bytes into that of the pointers. */
static char* point_at_texts(const char* bytes, size_t* size) {
  const char** cells = malloc(*size * sizeof *cells);
  size_t count = 0;
  for (const char* cell = bytes; cell < bytes + *size; cell += strlen(cell) + 1) cells[count++] = cell;
  *size = count * sizeof *cells;
  return (char*)cells;
}

static void record(const patrec_decision* own, FILE* out) {
  const double numbers[] = {own->class_number, own->rejected, own->novel, own->risk, own->typicality};
  fwrite(numbers, sizeof numbers, 1, out);
  fwrite(own->posterior, sizeof(double), (size_t)own->n_classes, out);
}

int main(int argc, char** argv) {
  check(argc == 5, "usage: patrec_c_rows MODEL double|float|text ROWS OUT");
  patrec_model* model = NULL;
  patrec_decider* decider = NULL;
  patrec_model_info info;
  check(!patrec_load(argv[1], &model) && !patrec_describe(model, &info) &&
            !patrec_decider_new(model, NULL, &decider),
        "");
  const patrec_cell_type type = argv[2][0] == 'd'   ? PATREC_DOUBLE
                                : argv[2][0] == 'f' ? PATREC_FLOAT
                                                    : PATREC_TEXT;
  size_t size = 0;
  const char* cells = read_file(argv[3], &size);
  if (type == PATREC_TEXT) cells = point_at_texts(cells, &size);
  const size_t cell_size = type == PATREC_DOUBLE  ? sizeof(double)
                           : type == PATREC_FLOAT ? sizeof(float)
                                                  : sizeof(char*);
  const size_t row_size = (size_t)info.n_columns * cell_size;
  const size_t rows = size / row_size;
  patrec_decision* decisions = malloc(rows * sizeof *decisions);
  FILE* out = fopen(argv[4], "wb");
  check(decisions != NULL && out != NULL, argv[4]);

  const long before = take_allocations();
  for (size_t r = 0; r < rows; ++r) {
    check(!patrec_decide(decider, cells + r * row_size, type, 1, info.n_columns, decisions), "");
    record(decisions, out);
  }
  const clock_t start = clock();
  for (size_t r = 0; r < rows; ++r)
    patrec_decide(decider, cells + r * row_size, type, 1, info.n_columns, decisions);
  const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC / (double)rows;
  printf("{\"allocations\": %ld, \"allocations_before\": %ld, \"seconds\": %g}\n", take_allocations(), before,
         seconds);

  check(!patrec_decide(decider, cells, type, (int64_t)rows, info.n_columns, decisions), "");
  for (size_t r = 0; r < rows; ++r) record(&decisions[r], out);
  return fclose(out);
}
