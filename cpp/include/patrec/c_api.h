#ifndef PATREC_C_API_H
#define PATREC_C_API_H

/* patrec for C99, and for any language that can call it. It uses models that Python or C++ saved.
 *
 * Errors: a function returns PATREC_OK or a code, and then patrec_last_error() has the message. No exception
 * leaves it. A null pointer, a wrong size or a damaged file is such an error.
 *
 * Threads: a model never changes, so any number of threads may use one at once. A decider serves one thread
 * at a time. Do not free either while a call is using it.
 *
 * Text is UTF-8. Tables are row-major. */

#include <stddef.h>
#include <stdint.h>

#include "patrec/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(performance-enum-size) */

typedef enum patrec_status {
  PATREC_OK = 0,
  PATREC_INVALID_ARGUMENT = 1,
  PATREC_WRONG_MODEL = 2,    /* a model of this kind has no such result, or is not fitted */
  PATREC_FILE_ERROR = 3,     /* the system could not read the file */
  PATREC_BAD_MODEL_FILE = 4, /* foreign, truncated, altered, invalid, or from a later release */
  PATREC_IMPOSSIBLE_EVIDENCE = 5,
  PATREC_OUT_OF_MEMORY = 6, /* also past a network's memory_limit */
  PATREC_INTERNAL_ERROR = 7
} patrec_status;

/* What the cells of some rows are. */
typedef enum patrec_cell_type {
  /* NaN is a gap, and a column of categories holds what patrec_encode gives. */
  PATREC_DOUBLE = 1,
  PATREC_FLOAT = 2,
  /* Each is a const char*: a category, or a number with a decimal point, whatever the locale. NULL, blank
   * text and "nan" are gaps. */
  PATREC_TEXT = 3
} patrec_cell_type;

typedef struct patrec_model patrec_model;
typedef struct patrec_decider patrec_decider;

/* Its pointers live as long as the model. */
typedef struct patrec_model_info {
  const char* kind;
  int64_t n_columns;
  const char* const* columns; /* their names, in the order that rows must have; NULL if they have none */
  int64_t n_classes;          /* 0 unless it is a classifier */
  const char* const* labels;  /* by class number */
  int64_t n_outputs;          /* of patrec_transform, or 0 */
  int64_t n_neighbors;        /* of patrec_neighbors, or 0 */
} patrec_model_info;

/* Its pointers live until its decider is used again, or freed. */
typedef struct patrec_decision {
  const char* label;         /* the class or, if the rule has actions, the action of least risk */
  int32_t class_number;      /* of least risk; with actions, the most probable */
  int32_t action;            /* a position among the rule's actions, or -1 */
  int32_t rejected;          /* as ambiguous, or as novel */
  int32_t novel;             /* rejected as none of the classes */
  double risk;               /* the expected loss of the label */
  double typicality;         /* NaN unless the rule has reject_novelty or reports_typicality */
  double log_density;        /* NaN unless the classifier is generative */
  int64_t n_classes;         /* the length of the next two */
  const double* posterior;   /* NULL, and the risk NaN, for an SVM with no calibration or probabilities */
  const uint8_t* candidates; /* 1 for each class that is not ruled out; NULL unless the rule has coverage */
} patrec_decision;

PATREC_API const char* patrec_version(void);
/* The message of the last call that failed on this thread. It lives until the next one fails. */
PATREC_API const char* patrec_last_error(void);
/* Limits the threads that this thread's calls on many rows use. 0, the default, is what OpenMP allows. */
PATREC_API patrec_status patrec_set_threads(int threads);

/* On failure *model becomes NULL. The model keeps no pointer into the bytes. */
PATREC_API patrec_status patrec_load(const char* path, patrec_model** model);
PATREC_API patrec_status patrec_load_bytes(const void* bytes, size_t size, patrec_model** model);
/* Takes NULL too. The model's deciders go on working. */
PATREC_API void patrec_model_free(patrec_model* model);

PATREC_API patrec_status patrec_describe(const patrec_model* model, patrec_model_info* info);
/* The number of a column, or of a network's variable. */
PATREC_API patrec_status patrec_find_column(const patrec_model* model, const char* name, int64_t* column);
/* A column's categories, or a variable's states, by code. A column of numbers has none. */
PATREC_API patrec_status patrec_categories(const patrec_model* model, int64_t column,
                                           const char* const** names, int64_t* count);
/* The cell of a double or float row for this text. A category that the fit never saw is a gap to everything
 * but novelty; a state that a network lacks is an error. */
PATREC_API patrec_status patrec_encode(const patrec_model* model, int64_t column, const char* text,
                                       double* cell);

/* A decider holds a checked rule and scratch. The rule is NULL for the model's own, or a JSON object of terms
 * that each replace the model's: priors and loss (arrays, by class number), actions, reject_threshold,
 * reject_cost, reject_log_density, reject_novelty, coverage and reports_typicality. null turns off one of a
 * pipeline's reject terms, or its coverage. For a network the rule also names the target, whose states are
 * the classes: {"target": "fault", "reject_cost": 0.3}. On failure *decider becomes NULL. */
PATREC_API patrec_status patrec_decider_new(const patrec_model* model, const char* rule,
                                            patrec_decider** decider);
PATREC_API void patrec_decider_free(patrec_decider* decider);
/* Writes a decision for each row. Several float rows may be scored in float32, which moves a posterior by at
 * most 1e-4. One row of a classifier is decided on the calling thread. If it is numbers without gaps, nothing
 * is allocated, except by Gaussians of far more columns than rows and by large neighbour and Parzen models.
 */
PATREC_API patrec_status patrec_decide(patrec_decider* decider, const void* cells, patrec_cell_type type,
                                       int64_t n_rows, int64_t n_columns, patrec_decision* decisions);
/* One decision for all the rows together, such as the frames of a recording. */
PATREC_API patrec_status patrec_decide_group(patrec_decider* decider, const void* cells,
                                             patrec_cell_type type, int64_t n_rows, int64_t n_columns,
                                             patrec_decision* decision);

/* These give what Python's methods of their names give. `room` is the length of `out`, which must be enough.
 */

/* For each row: a class number, a mixture's component, or an outlier detector's 1 or -1. To a hidden
 * Markov model the rows of a call are one sequence, and it gives their states. */
PATREC_API patrec_status patrec_predict(const patrec_model* model, const void* cells, patrec_cell_type type,
                                        int64_t n_rows, int64_t n_columns, int32_t* out, int64_t room);
/* Rows x classes, components or states. */
PATREC_API patrec_status patrec_predict_proba(const patrec_model* model, const void* cells,
                                              patrec_cell_type type, int64_t n_rows, int64_t n_columns,
                                              double* out, int64_t room);
/* The log density of each row under a density or an outlier detector; under a network, its log evidence. */
PATREC_API patrec_status patrec_score_samples(const patrec_model* model, const void* cells,
                                              patrec_cell_type type, int64_t n_rows, int64_t n_columns,
                                              double* out, int64_t room);
/* One number: the log density of the sequence under a hidden Markov model. */
PATREC_API patrec_status patrec_score_sequences(const patrec_model* model, const void* cells,
                                                patrec_cell_type type, int64_t n_rows, int64_t n_columns,
                                                double* out, int64_t room);
/* Rows x n_outputs, for a model that can be a step of a pipeline. */
PATREC_API patrec_status patrec_transform(const patrec_model* model, const void* cells, patrec_cell_type type,
                                          int64_t n_rows, int64_t n_columns, double* out, int64_t room);
/* Two tables of rows x n_neighbors, nearest first. */
PATREC_API patrec_status patrec_neighbors(const patrec_model* model, const void* cells, patrec_cell_type type,
                                          int64_t n_rows, int64_t n_columns, int64_t* neighbors,
                                          double* distances, int64_t room);

/* A network's row is a case, with a gap for each variable that was not observed. */

/* Rows x states of one variable's posterior; for a Gaussian variable, its mean and its variance. */
PATREC_API patrec_status patrec_marginals(const patrec_model* model, const void* cells, patrec_cell_type type,
                                          int64_t n_rows, int64_t n_columns, int64_t variable, double* out,
                                          int64_t room);
/* Rows x variables: the most probable states together, as codes, and the values of continuous variables. */
PATREC_API patrec_status patrec_most_probable(const patrec_model* model, const void* cells,
                                              patrec_cell_type type, int64_t n_rows, int64_t n_columns,
                                              double* out, int64_t room);

/* NOLINTEND(performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif
