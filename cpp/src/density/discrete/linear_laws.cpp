// The families whose log-likelihood is linear in the row: Bernoulli, multinomial and Poisson.

#include <cmath>
#include <numeric>

#include "density/discrete/law.hpp"
#include "kernels/counts.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/variates.hpp"

namespace patrec {
namespace {

constexpr Index kBlockRows = 4 * kTileRows;
constexpr Index kBlockColumns = 256;
constexpr Index kCachedCells = 65'536;

double entries_per_row(const DataView& x) {
  return x.is_sparse() ? 1.0 + static_cast<double>(x.sparse_layout().stored) / x.source_rows() : x.cols();
}

/// A table has a cell for each column's value and then, if gaps are allowed, one for each column's gap.
class LinearLaw : public CountLaw {
 public:
  LinearLaw(Vector alpha, Missing missing) : alpha_(std::move(alpha)), missing_(missing) {}

  Tally count(const DataView& x, Membership membership) const override {
    if (x.is_sparse() && membership.n_classes > 1 && membership.n_classes * x.cols() > kCachedCells) {
      return count_by_class(x, membership);
    }
    WorkerScratch<> scratch(scratch_size(x.cols()));
    return parallel_reduce(
        x.rows(), kBlockRows, 8 * entries_per_row(x), membership.n_classes * x.cols() * 8,
        [&] { return Tally::of_columns(membership.n_classes, x.cols()); },
        [&](Tally& into, Index begin, Index count, int worker) {
          const DataView rows = x.slice(begin, count);
          RowReader reader(rows, missing_, repeats(false), scratch[worker]);
          for (Index r = 0; r < count; ++r) {
            Entries entries = reader.next();
            interpret(entries, rows, r);
            add_row(into, membership.class_of(begin + r), entries, rows.weight(r));
          }
        },
        [](Tally& into, const Tally& from) { into.merge(from); });
  }

  void adopt(Tally& tally) override {
    require(tally.n_categories.empty(), "only categorical counts have n_categories");
    require_by_column("alpha", length(alpha_), tally.cols());
  }

  Index scratch_size(Index cols) const override { return RowReader::scratch_size(cols); }

  void score(const ScoreTable& table, const DataView& rows, const ScoreBlock& out, double* sums,
             double* scratch) const override {
    RowReader reader(rows, missing_, repeats(out.needs_density), scratch);
    for (Index r = 0; r < rows.rows(); ++r) {
      Entries entries = reader.next();
      interpret(entries, rows, r);
      for (Index i = 0; !entries.are_counts && i < entries.size; ++i) {
        if (!std::isnan(entries.values[i])) continue;
        entries.columns[i] += static_cast<std::int32_t>(rows.cols());
        entries.values[i] = 1;
      }
      table.start_at_baseline(sums);
      table.add(entries, sums);
      table.write(sums, out.needs_density ? log_base_measure(entries) : 0, out, r);
    }
  }

 protected:
  double alpha(Index col) const { return for_column(alpha_, col); }

  /// Checks a row's values, and turns them into what is counted. Gaps stay NaN.
  virtual void interpret(Entries& entries, const DataView& rows, Index row) const {
    for (Index i = 0; !entries.are_counts && i < entries.size; ++i) {
      if (entries.values[i] < 0) reject_cell(rows, row, entries.columns[i], entries.values[i], "counts");
    }
  }
  /// The term of the log density that no parameter enters.
  virtual double log_base_measure(const Entries& /*entries*/) const { return 0; }
  virtual Repeats repeats(bool /*needs_density*/) const { return Repeats::add_up; }

 private:
  /// One class's counts stay in the cache where those of all would not, and threads share no table.
  Tally count_by_class(const DataView& x, Membership membership) const {
    Tally tally = Tally::of_columns(membership.n_classes, x.cols());
    std::vector<std::vector<Index>> rows(membership.n_classes);
    for (Index r = 0; r < x.rows(); ++r) rows[membership.class_of(r)].push_back(r);
    std::vector<Matrix> gaps(membership.n_classes);
    parallel_for(membership.n_classes, 8 * entries_per_row(x) * x.rows(), [&](Index c, int /*worker*/) {
      if (rows[c].empty()) return;
      Tally own = count(x.select_rows(std::move(rows[c])), {});
      tally.weights[c] = own.weights[0];
      std::copy(own.counts.begin(), own.counts.end(), tally.counts.row(c));
      gaps[c] = std::move(own.gaps);
    });
    for (Index c = 0; c < membership.n_classes; ++c) {
      if (gaps[c].empty()) continue;
      if (tally.gaps.empty()) tally.gaps = Matrix(membership.n_classes, x.cols());
      std::copy(gaps[c].begin(), gaps[c].end(), tally.gaps.row(c));
    }
    return tally;
  }

  static void add_row(Tally& tally, Index class_number, const Entries& entries, double weight) {
    tally.weights[class_number] += weight;
    double* counts = tally.counts.row(class_number);
    if (entries.are_counts) {
      for (Index i = 0; i < entries.size; ++i) counts[entries.columns[i]] += weight * entries.values[i];
      return;
    }
    for (Index i = 0; i < entries.size; ++i) {
      if (std::isnan(entries.values[i])) {
        if (tally.gaps.empty()) tally.gaps = Matrix(tally.n_classes(), tally.cols());
        tally.gaps(class_number, entries.columns[i]) += weight;
      } else {
        counts[entries.columns[i]] += weight * entries.values[i];
      }
    }
  }

  Vector alpha_;
  Missing missing_;
};

double sum_of_log_factorials(const Entries& entries) {
  double sum = 0;
  for (Index i = 0; i < entries.size; ++i) sum += log_factorial(entries.values[i]);
  return sum;
}

class BernoulliLaw final : public LinearLaw {
 public:
  BernoulliLaw(Vector alpha, std::optional<double> binarize)
      : LinearLaw(std::move(alpha), Missing::allow), binarize_(binarize) {}

  Matrix log_parameters(const Tally& tally) const override { return log_probabilities(tally, true); }

  ScoreTable tabulate(const Tally& tally) const override {
    const Matrix on = log_probabilities(tally, true);
    const Matrix off = log_probabilities(tally, false);
    const Index cols = tally.cols();
    ScoreTable table(2 * cols, tally.n_classes(), has_zero_probability(on) || has_zero_probability(off));
    for (Index col = 0; col < cols; ++col) {
      for (Index c = 0; c < tally.n_classes(); ++c) {
        table.add_term(table.baseline(), c, 1, off(c, col));
        table.add_term(col, c, 1, on(c, col));
        table.add_term(col, c, -1, off(c, col));
        table.add_term(cols + col, c, -1, off(c, col));
      }
    }
    return table;
  }

  void draw(const Tally& tally, const Matrix& parameters, Random& random, double* row) const override {
    // The least whole number that counts as a one, so that a sample scores as what was drawn.
    const double one = std::ceil(std::nextafter(binarize_.value_or(0), kInfinity));
    for (Index col = 0; col < tally.cols(); ++col) row[col] = random.uniform() < parameters[col] ? one : 0;
  }

 private:
  void interpret(Entries& entries, const DataView& rows, Index row) const override {
    for (Index i = 0; i < entries.size; ++i) {
      double& value = entries.values[i];
      if (binarize_) {
        value = std::isnan(value) ? value : static_cast<double>(value > *binarize_);
      } else if (value < 0 || value > 1) {
        reject_cell(rows, row, entries.columns[i], value, "values from 0 to 1 unless binarize is set");
      }
    }
  }

  Matrix log_probabilities(const Tally& tally, bool of_ones) const {
    Matrix logs(tally.n_classes(), tally.cols());
    for (Index c = 0; c < tally.n_classes(); ++c) {
      for (Index col = 0; col < tally.cols(); ++col) {
        const double observed = tally.observed_weight(c, col);
        const double ones = std::min(tally.counts(c, col), observed);
        const double total = observed + 2 * alpha(col);
        logs(c, col) = total > 0 ? ((of_ones ? ones : observed - ones) + alpha(col)) / total : 0.5;
      }
    }
    kernels::counts().take_logs(logs.data(), logs.size());
    return logs;
  }

  std::optional<double> binarize_;
};

class MultinomialLaw final : public LinearLaw {
 public:
  MultinomialLaw(Vector alpha, Outcome outcome)
      : LinearLaw(std::move(alpha), Missing::reject), outcome_(outcome) {}

  Matrix log_parameters(const Tally& tally) const override {
    Matrix logs(tally.n_classes(), tally.cols());
    for (Index c = 0; c < tally.n_classes(); ++c) {
      log_shares(tally, c, totals_of(tally, c).sum, 0, tally.cols(), logs.row(c));
    }
    return logs;
  }

  // A block of columns at a time, since fresh memory for all the logarithms costs more than they do.
  ScoreTable tabulate(const Tally& tally) const override {
    std::vector<Totals> totals(tally.n_classes());
    parallel_for(tally.n_classes(), 8.0 * tally.counts.size(),
                 [&](Index c, int) { totals[c] = totals_of(tally, c); });
    const auto underflows = [](const Totals& own) {
      return own.least / own.sum < std::numeric_limits<double>::min();
    };
    ScoreTable table(tally.cols(), tally.n_classes(), std::any_of(totals.begin(), totals.end(), underflows));
    parallel_blocks(tally.cols(), kBlockColumns, 30.0 * tally.n_classes(),
                    [&](Index begin, Index count, int) {
                      double logs[kBlockColumns];
                      for (Index c = 0; c < tally.n_classes(); ++c) {
                        log_shares(tally, c, totals[c].sum, begin, count, logs);
                        for (Index i = 0; i < count; ++i) table.add_term(begin + i, c, 1, logs[i]);
                      }
                    });
    return table;
  }

  /// As many events as the mean training row has, dealt out column by column.
  void draw(const Tally& tally, const Matrix& parameters, Random& random, double* row) const override {
    double events =
        std::round(std::accumulate(tally.counts.begin(), tally.counts.end(), 0.0) / tally.weights[0]);
    // From the last column down, `row` first holds the share of each column and those before it.
    std::partial_sum(parameters.begin(), parameters.end(), row);
    for (Index col = tally.cols() - 1; col >= 0; --col) {
      row[col] = parameters[col] > 0 ? draw_binomial(random, events, parameters[col] / row[col]) : 0;
      events -= row[col];
    }
  }

 private:
  /// Of one class's smoothed counts.
  struct Totals {
    double sum = 0;
    double least = kInfinity;
  };

  Totals totals_of(const Tally& tally, Index class_number) const {
    const double* counts = tally.counts.row(class_number);
    Totals totals;
    for (Index col = 0, cols = tally.cols(); col < cols; ++col) {
      totals.sum += counts[col] + alpha(col);
      totals.least = std::min(totals.least, counts[col] + alpha(col));
    }
    return totals;
  }

  void log_shares(const Tally& tally, Index class_number, double total, Index begin, Index count,
                  double* logs) const {
    const double* counts = tally.counts.row(class_number) + begin;
    for (Index i = 0; i < count; ++i) logs[i] = counts[i] + alpha(begin + i);
    take_log_shares(logs, count, total, tally.cols());
  }

  double log_base_measure(const Entries& entries) const override {
    if (outcome_ == Outcome::sequence) return 0;
    const double events = std::accumulate(entries.values, entries.values + entries.size, 0.0);
    return log_factorial(events) - sum_of_log_factorials(entries);
  }

  Repeats repeats(bool needs_density) const override {
    return needs_density && outcome_ == Outcome::counts ? Repeats::add_up : Repeats::keep;
  }

  Outcome outcome_;
};

class PoissonLaw final : public LinearLaw {
 public:
  PoissonLaw(Vector alpha, Vector table_means)
      : LinearLaw(std::move(alpha), Missing::allow), table_means_(std::move(table_means)) {}

  Matrix log_parameters(const Tally& tally) const override {
    Matrix logs(tally.n_classes(), tally.cols());
    for (Index i = 0; i < logs.size(); ++i)
      logs[i] = std::log(rate(tally, i / tally.cols(), i % tally.cols()));
    return logs;
  }

  ScoreTable tabulate(const Tally& tally) const override {
    const Matrix logs = log_parameters(tally);
    ScoreTable table(2 * tally.cols(), tally.n_classes(), has_zero_probability(logs));
    for (Index col = 0; col < tally.cols(); ++col) {
      for (Index c = 0; c < tally.n_classes(); ++c) {
        const double log_of_none = -rate(tally, c, col);
        table.add_term(table.baseline(), c, 1, log_of_none);
        table.add_term(col, c, 1, logs(c, col));
        table.add_term(tally.cols() + col, c, -1, log_of_none);
      }
    }
    return table;
  }

  void draw(const Tally& tally, const Matrix& parameters, Random& random, double* row) const override {
    for (Index col = 0; col < tally.cols(); ++col) row[col] = draw_poisson(random, parameters[col]);
  }

 private:
  double rate(const Tally& tally, Index class_number, Index col) const {
    const double observed = tally.observed_weight(class_number, col);
    if (observed > 0) return (tally.counts(class_number, col) + alpha(col)) / observed;
    return !table_means_.empty() && table_means_[col] > 0 ? table_means_[col] : 1.0;
  }

  double log_base_measure(const Entries& entries) const override { return -sum_of_log_factorials(entries); }

  Vector table_means_;
};

}  // namespace

LawPointer bernoulli_law(Vector alpha, std::optional<double> binarize) {
  return std::make_unique<BernoulliLaw>(std::move(alpha), binarize);
}

LawPointer multinomial_law(Vector alpha, Outcome outcome) {
  return std::make_unique<MultinomialLaw>(std::move(alpha), outcome);
}

LawPointer poisson_law(Vector alpha, Vector table_means) {
  return std::make_unique<PoissonLaw>(std::move(alpha), std::move(table_means));
}

}  // namespace patrec
