#include "density/discrete/tally.hpp"

#include <algorithm>
#include <numeric>

#include "density/discrete/joint_counts.hpp"
#include "kernels/counts.hpp"
#include "linalg/large.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

void add_totals(double* totals, const double* more, Index count) {
  for (Index i = 0; i < count; ++i) totals[i] += more[i];
}

/// Adds the counts of `from`, which has no more categories in any column.
void add_categories(Tally& into, const Tally& from) {
  const std::vector<Index> target = first_cells(into.n_categories);
  for (Index c = 0; c < from.n_classes(); ++c) {
    const double* source = from.counts.row(c);
    for (Index col = 0; col < from.cols(); source += from.n_categories[col++]) {
      add_totals(into.counts.row(c) + target[col], source, from.n_categories[col]);
    }
  }
}

Matrix row_of(const Matrix& matrix, Index row) {
  return Matrix::from_values({1, matrix.cols()}, Vector(matrix.row(row), matrix.row(row) + matrix.cols()));
}

Matrix read_totals(const State& entry, const Shape& shape) {
  Matrix totals = entry.array(shape);
  if (!kernels::counts().are_counts(totals.data(), totals.size())) entry.reject("finite and not negative");
  return totals;
}

}  // namespace

std::vector<Index> first_cells(const std::vector<Index>& n_categories) {
  std::vector<Index> first(n_categories.size() + 1);
  std::partial_sum(n_categories.begin(), n_categories.end(), first.begin() + 1);
  return first;
}

Tally Tally::of_columns(Index n_classes, Index cols) {
  require(cols <= kMaxCountCells / n_classes, n_classes, " classes of ", cols,
          " columns or categories need more than the ", kMaxCountCells, " counts that a model may hold");
  return {Vector(n_classes), linalg::zeros({n_classes, cols}), {}, {}};
}

Tally Tally::of_categories(Index n_classes, std::vector<Index> n_categories) {
  Tally tally = of_columns(n_classes, first_cells(n_categories).back());
  tally.n_categories = std::move(n_categories);
  return tally;
}

double Tally::observed_weight(Index class_number, Index col) const {
  return std::max(weights[class_number] - (gaps.empty() ? 0.0 : gaps(class_number, col)), 0.0);
}

void Tally::widen(const std::vector<Index>& least_categories) {
  std::vector<Index> sizes = n_categories;
  for (Index col = 0; col < length(sizes); ++col) sizes[col] = std::max(sizes[col], least_categories[col]);
  if (sizes == n_categories) return;
  Tally wider = of_categories(n_classes(), std::move(sizes));
  add_categories(wider, *this);
  wider.weights = weights;
  wider.fraction_column = fraction_column;
  *this = std::move(wider);
}

void Tally::merge(const Tally& other) {
  require(n_classes() == other.n_classes() && cols() == other.cols() &&
              n_categories.size() == other.n_categories.size(),
          "counts can be merged only if they have the same classes and columns");
  add_totals(weights.data(), other.weights.data(), n_classes());
  if (n_categories == other.n_categories) {
    add_totals(counts.data(), other.counts.data(), counts.size());
  } else {
    widen(other.n_categories);
    add_categories(*this, other);
  }
  if (!fraction_column) fraction_column = other.fraction_column;
  if (other.gaps.empty()) return;
  if (gaps.empty()) gaps = Matrix(n_classes(), cols());
  add_totals(gaps.data(), other.gaps.data(), gaps.size());
}

Tally Tally::of_class(Index class_number) const {
  return {{weights[class_number]},
          row_of(counts, class_number),
          n_categories,
          gaps.empty() ? Matrix() : row_of(gaps, class_number),
          fraction_column};
}

std::string Tally::fraction_warning() const {
  return concat("column ", *fraction_column,
                " holds fractions, which were rounded down to category codes; "
                "model measurements with a Gaussian or a Histogram");
}

State Tally::state() const {
  State state = State::map();
  state.set("weights", weights).set("counts", counts);
  if (!n_categories.empty()) state.set("n_categories", n_categories);
  if (fraction_column) state.set("fraction_column", fraction_column);
  if (!gaps.empty()) state.set("gaps", gaps);
  return state;
}

Tally Tally::from_state(const State& state) {
  Tally tally;
  tally.weights = read_totals(state["weights"], {kAnySize}).values();
  if (tally.weights.empty()) state["weights"].reject("one for each class");
  state.read("fraction_column", tally.fraction_column);
  state.read("n_categories", tally.n_categories);
  for (const Index size : tally.n_categories) {
    if (size < 0 || size > kMaxCategories) state["n_categories"].reject("numbers of categories");
  }
  const Index cells = tally.n_categories.empty() ? kAnySize : first_cells(tally.n_categories).back();
  tally.counts = read_totals(state["counts"], {tally.n_classes(), cells});
  if (state.has("gaps")) tally.gaps = read_totals(state["gaps"], {tally.n_classes(), tally.cols()});
  return tally;
}

State Tally::merge_states(const State& first, const State& second) {
  Tally tally = from_state(first);
  tally.merge(from_state(second));
  return tally.state();
}

}  // namespace patrec
