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
