#include "neighbors/index.hpp"
#include "runtime/fail.hpp"

namespace patrec {

NearestNeighbors::NearestNeighbors(Options options) : options_(std::move(options)) { options_.validate(); }

void NearestNeighbors::fit(const DataView& x) {
  atomically(*this, [&](NearestNeighbors& draft) {
    const DataView rows = draft.training_rows(x);
    draft.begin_fit(rows.cols());
    draft.index_ = std::make_shared<const NeighborIndex>(options_.search, rows, options_.n_neighbors);
  });
}

void NearestNeighbors::add(const DataView& x) {
  if (!is_fitted()) return fit(x);
  if (query_rows(x).rows() == 0) return;
  auto index = std::make_shared<NeighborIndex>(*index_);
  index->add(training_rows(x));
  index_ = std::move(index);
}

void NearestNeighbors::remove(const std::vector<Index>& rows) {
  require_fitted();
  std::vector<Index> own;
  own.reserve(rows.size());
  for (const Index number : rows) {
    const std::optional<Index> row = index_->row_of(number);
    require(number >= 0 && number < index_->n_training_rows(), "there is no row ", number,
            " to remove; rows are numbered from 0 to ", index_->n_training_rows() - 1);
    require(row.has_value(), "row ", number, " is not in the index: it was removed before, or weighs zero");
    own.push_back(row.value_or(0));
  }
  std::sort(own.begin(), own.end());
  own.erase(std::unique(own.begin(), own.end()), own.end());
  NeighborIndex index = *index_;
  index.remove(own);
  index_ = std::make_shared<const NeighborIndex>(index.is_wasteful() ? index.compacted() : std::move(index));
}

Neighbors NearestNeighbors::kneighbors(const DataView& x) const {
  return search().nearest(query_rows(x), options_.n_neighbors);
}

RadiusNeighbors NearestNeighbors::radius_neighbors(const DataView& x) const {
  return search().within(query_rows(x), {options_.radius});
}

NeighborSearch NearestNeighbors::search() const {
  require_fitted();
  return NeighborSearch(index_);
}

State NearestNeighbors::fitted_state() const { return index_->state(); }

void NearestNeighbors::restore_fitted(const State& fitted) {
  index_ = std::make_shared<const NeighborIndex>(options_.search, n_features(), fitted, options_.n_neighbors);
}

}  // namespace patrec
