// Fisher's projection as a step of a pipeline.

#include <algorithm>
#include <cmath>

#include "density/gaussian/linear_map.hpp"
#include "linalg/linalg.hpp"
#include "model/row_map.hpp"
#include "patrec/gaussian_classifiers.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

class FisherRows : public AffineRows {
 public:
  explicit FisherRows(const LinearDiscriminantAnalysis& model)
      : AffineRows(model.n_features(), model.xbar(), {},
                   top_rows(linalg::transposed(model.scalings()), model.n_components())),
        model_(model) {}

  void apply(const RowChunk& rows, double* out) const override {
    AffineRows::apply(rows, out);
    // Each gap has spread to all the outputs of its row, which get their expectations instead.
    std::vector<Index> gapped;
    for (Index r = 0; r < rows.count; ++r) {
      if (std::isnan(out[r * rows.stride])) gapped.push_back(r);
    }
    if (gapped.empty()) return;
    const Matrix expected =
        model_.transform(DataView::strided(rows.cells, DType::f64, rows.count, inputs(),
                                           rows.stride * Index{sizeof(double)}, sizeof(double))
                             .select_rows(gapped));
    for (Index i = 0; i < length(gapped); ++i)
      std::copy_n(expected.row(i), outputs(), out + gapped[i] * rows.stride);
  }

 private:
  LinearDiscriminantAnalysis model_;
};

}  // namespace

void LinearDiscriminantAnalysis::fit_as_step(const DataView& x, const Labels& y) {
  set_decision_options({decision_options().priors, {}, Calibration::none});
  fit(x, y);
}

std::shared_ptr<const RowMap> LinearDiscriminantAnalysis::row_map() const {
  require(n_components() > 0, "the classes' means do not differ, so the LDA step has no axis to project on");
  return std::make_shared<FisherRows>(*this);
}

}  // namespace patrec
