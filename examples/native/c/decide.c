/* Decides each row of standard input under a saved model's own rule, or under one in JSON.
 *   decide MODEL [RULE] < ROWS
 * Cells are numbers or categories, with tabs between. An empty one is a gap. */
#include <patrec/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 20 };

static void check(patrec_status status) {
  if (status == PATREC_OK) return;
  fprintf(stderr, "%s\n", patrec_last_error());
  exit(EXIT_FAILURE);
}

/* Cuts the line at its tabs, and returns the number of cells. */
static int64_t split(char* line, const char** cells) {
  int64_t count = 0;
  cells[count++] = line;
  for (char* tab = strchr(line, '\t'); tab != NULL; tab = strchr(tab, '\t')) {
    *tab++ = '\0';
    cells[count++] = tab;
  }
  return count;
}

int main(int argc, char** argv) {
  static char line[LONGEST_LINE];
  static const char* cells[LONGEST_LINE];
  if (argc < 2 || argc > 3) {
    fputs("usage: decide MODEL [RULE] < ROWS\n", stderr);
    return EXIT_FAILURE;
  }
  patrec_model* model = NULL;
  patrec_decider* decider = NULL;
  check(patrec_load(argv[1], &model));
  check(patrec_decider_new(model, argc == 3 ? argv[2] : NULL, &decider));

  while (fgets(line, sizeof line, stdin) != NULL) {
    patrec_decision decision;
    check(patrec_decide(decider, cells, PATREC_TEXT, 1, split(line, cells), &decision));
    puts(decision.novel ? "novel" : decision.rejected ? "unsure" : decision.label);
  }
  patrec_decider_free(decider);
  patrec_model_free(model);
  return EXIT_SUCCESS;
}
