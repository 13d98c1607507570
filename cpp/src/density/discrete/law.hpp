#pragma once

#include "density/discrete/score_table.hpp"
#include "density/discrete/tally.hpp"
#include "runtime/lazy.hpp"
#include "runtime/random.hpp"

namespace patrec {

/// The class of each row. Without codes, all rows are of one class.
struct Membership {
  const std::int32_t* codes = nullptr;
  Index n_classes = 1;

  Index class_of(Index row) const { return codes ? codes[row] : 0; }
};

/// The mathematics of one discrete family, for any number of classes at once. A density and the
/// naive Bayes classifier of that family both stand on it.
class CountLaw {
 public:
  virtual ~CountLaw() = default;

  virtual Tally count(const DataView& x, Membership membership) const = 0;
  /// Prepares to score with these counts: checks them, and adds categories that only the options name.
  virtual void adopt(Tally& tally) = 0;
  /// Throws if `adopt` would add categories, which a damaged file must not make it do.
  virtual void require_complete(const Tally& /*stored*/) const {}
  /// The logarithms of the probabilities, or rates, in the shape of the counts.
  virtual Matrix log_parameters(const Tally& tally) const = 0;
  virtual ScoreTable tabulate(const Tally& tally) const = 0;

  virtual Index scratch_size(Index cols) const = 0;
  /// `sums` holds `table.width()` doubles and `scratch` `scratch_size`.
  virtual void score(const ScoreTable& table, const DataView& rows, const ScoreBlock& out, double* sums,
                     double* scratch) const = 0;
  /// Draws a row from the first class, whose `parameters` are probabilities or rates.
  virtual void draw(const Tally& tally, const Matrix& parameters, Random& random, double* row) const = 0;
};

using LawPointer = std::unique_ptr<CountLaw>;

/// `alpha` and `min_categories` hold one value, or one for each column. The latter may be empty.
LawPointer categorical_law(Vector alpha, std::vector<Index> min_categories);
LawPointer bernoulli_law(Vector alpha, std::optional<double> binarize);
/// The probability of the counts themselves, or of one sequence of events with those counts.
enum class Outcome : std::uint8_t { counts, sequence };
LawPointer multinomial_law(Vector alpha, Outcome outcome);
/// A column without observations takes its rate from `table_means`, which may be empty.
LawPointer poisson_law(Vector alpha, Vector table_means);

/// A fitted discrete model. Its table waits for `table()`, which throws if the counts overflow.
struct CountFit {
  CountFit(LawPointer fitted_law, Tally counts, Index n_classes, Index cols);

  const ScoreTable& table() const;
  const Matrix& log_parameters() const;
  ScoringPlan scoring_plan() const;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const;
  /// Probabilities, or rates, in the shape of the counts.
  Matrix parameters() const;
  Matrix sample(Index n_samples, std::uint64_t random_state) const;

  LawPointer law;
  Tally tally;

 private:
  Lazy<ScoreTable> table_;
  Lazy<Matrix> log_parameters_;
};

/// The entry for a column, of an option that has one value or one for each column.
template <class T>
T for_column(const std::vector<T>& option, Index col) {
  return option[option.size() == 1 ? 0 : col];
}

/// Throws unless an option of `size` values has one, or one for each column.
void require_by_column(const char* name, Index size, Index cols);

/// Throws "<column> must hold <expected>, but row 3 is -1".
[[noreturn]] void reject_cell(const DataView& rows, Index row, Index col, double value, const char* expected);

/// Throws if a total of counts has overflowed.
void require_summable(double total);

/// Replaces some of `n_weights` weights by the logarithms of their shares, which are equal if the total
/// is zero.
void take_log_shares(double* weights, Index count, double total, Index n_weights);

bool has_zero_probability(const Matrix& log_probabilities);

}  // namespace patrec
