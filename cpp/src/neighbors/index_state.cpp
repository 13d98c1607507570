#include "neighbors/index.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

SparseRows stored_sparse_rows(const State& state, Index cols) {
  const Vector values = state["values"].vector();
  const std::vector<Index> columns = state["columns"].vector<Index>(length(values));
  const std::vector<Index> offsets = state["offsets"].vector<Index>();
  require(!offsets.empty(), "sparse_points must have offsets");
  SparseRows points = SparseRows::of(compressed_view(offsets, columns, values, cols));
  require_finite("sparse_points", points.values);
  return points;
}

const char* dense_entry(const MetricSpace& space) { return space.stores_rows() ? "rows" : "points"; }

}  // namespace

NeighborIndex::NeighborIndex(const SearchOptions& options, Index n_features, const State& state,
                             Index typical_k)
    : space_(options, n_features, state),
      algorithm_(options.algorithm),
      typical_k_(typical_k),
      is_sparse_(state.has("sparse_points")) {
  const auto take = [&](const auto& values) {
    require(std::all_of(values.begin(), values.end(), [](auto value) { return std::isfinite(value); }),
            dense_entry(space_), " must be finite");
    append(values.rows(), [&](Index begin, Index count, double* out) {
      for (Index r = 0; r < count; ++r)
        std::copy_n(values.row(begin + r), values.cols(), out + r * space_.cols());
    });
  };
  if (is_sparse_) {
    append(stored_sparse_rows(state["sparse_points"], space_.cols()));
  } else if (const State& entry = state[dense_entry(space_)];
             entry.type() == State::Type::tensor && entry.tensor().dtype == DType::f32) {
    take(entry.array<float>({kAnySize, space_.stored_cols()}));
  } else {
    take(entry.array({kAnySize, space_.stored_cols()}));
  }
  weights_ = RowWeights(state, end());
  n_training_rows_ = end();
  if (state.has("training_rows")) {
    n_training_rows_ = state["n_training_rows"].integer(end(), Index{1} << 62);
    const std::vector<Index> numbers = state["training_rows"].vector<Index>(end());
    require(std::all_of(numbers.begin(), numbers.end(),
                        [&](Index row) { return row >= 0 && row < n_training_rows_; }),
            "training_rows must lie below n_training_rows");
    training_rows_.append(numbers);
  }
  require_square();
}

State NeighborIndex::state() const {
  State state;
  const std::vector<Index> rows = rows_left();
  if (is_sparse_) {
    const SparseRows points = read_sparse(rows);
    state.set(
        "sparse_points",
        State().set("offsets", points.offsets).set("columns", points.indices).set("values", points.values));
  } else {
    const auto source = [&](Index begin, Index count, double* out) { read({&rows[begin], count}, out); };
    state.set(dense_entry(space_), StoredRows(size(), space_.stored_cols(), space_.cols(), source).tensor());
  }
  weights_.write_to(state, rows);
  if (!training_rows_.empty() || size() != n_training_rows_) {
    state.set("training_rows", training_rows(rows)).set("n_training_rows", n_training_rows_);
  }
  space_.write_to(state);
  return state;
}

}  // namespace patrec
