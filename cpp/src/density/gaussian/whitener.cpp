#include <algorithm>
#include <cmath>

#include "density/gaussian/leading_axes.hpp"
#include "density/gaussian/linear_map.hpp"
#include "density/gaussian/regularise.hpp"
#include "density/gaussian/whitening.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "model/row_map.hpp"
#include "patrec/gaussian.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using linalg::Transpose;

// With fewer columns the covariance is quick too, however few the rows.
constexpr Index kLeastWideColumns = 100;

// Turns whitened coordinates back from the eigenvectors to the columns.
void turn_back(PrincipalFrame& frame) {
  Matrix eigenvectors = frame.backward;
  for (Index i = 0; i < eigenvectors.rows(); ++i) {
    if (frame.variances[i] == 0) continue;
    const double deviation = std::sqrt(frame.variances[i]);
    for (Index j = 0; j < eigenvectors.cols(); ++j) eigenvectors(i, j) /= deviation;
  }
  frame.forward = linalg::multiply(eigenvectors, frame.forward, Transpose::first);
  frame.backward = linalg::multiply(eigenvectors, frame.backward, Transpose::first);
}

// The first `count` axes, with rows of zeros where there are fewer.
void resize(PrincipalFrame& frame, Index count) {
  if (count == length(frame.variances)) return;
  frame.variances.resize(count);
  for (Matrix* axes : {&frame.forward, &frame.backward}) {
    Matrix resized = linalg::zeros({count, axes->cols()});
    std::copy_n(axes->data(), std::min(axes->size(), resized.size()), resized.data());
    *axes = std::move(resized);
  }
}

struct Analysis {
  Vector mean;
  PrincipalFrame frame;
  std::vector<Note> notes;
};

std::vector<Note> notes_on_constants(const std::vector<Index>& columns) {
  std::vector<Note> notes;
  for (std::string& text : describe_repairs({}, columns, {}))
    notes.push_back({Note::Kind::adjusted, std::move(text)});
  return notes;
}

// The whole frame takes several products of d x d matrices, and most of its axes would be dropped.
std::optional<Analysis> analyse_leading(const DataView& x, Index kept, const Shrinkage& shrinkage) {
  if (x.cols() < kLeastWideColumns || kept == x.cols() || x.rows() <= x.cols()) return std::nullopt;
  if (shrinkage.is_automatic || shrinkage.amount.value_or(0) > 0) return std::nullopt;
  std::optional<LeadingAxes> axes = leading_axes(x, kept);
  if (!axes) return std::nullopt;
  return Analysis{std::move(axes->mean), std::move(axes->frame), notes_on_constants(axes->constant_columns)};
}

Analysis analyse_covariance(const DataView& x, const FitContext& context, const Shrinkage& shrinkage) {
  Gaussian gaussian({CovarianceType::full, shrinkage, {}});
  gaussian.fit(x, context);
  PrincipalFrame frame = principal_frame(gaussian.parameters());
  // Constant columns have a note of their own, and are zero in the frame already.
  const bool is_repaired = gaussian.notes().size() > (gaussian.parameters().ignored.empty() ? 0U : 1U);
  if (is_repaired && !shrinkage.is_automatic && gaussian.shrinkage() == 0) {
    frame = without_empty_axes(frame, Moments::from_state(gaussian.statistics()));
  }
  return {gaussian.mean(), std::move(frame), gaussian.notes()};
}

Analysis analyse(const DataView& x, const FitContext& context, const Shrinkage& shrinkage) {
  const std::vector<Index> ignored = constant_columns(context);
  const bool is_wide = x.cols() >= kLeastWideColumns && x.cols() - length(ignored) >= x.rows();
  if (!is_wide || shrinkage.is_automatic || shrinkage.amount.value_or(0) > 0) {
    return analyse_covariance(x, context, shrinkage);
  }
  Analysis analysis{context.mean, frame_of_rows(x, context, ignored), notes_on_constants(ignored)};
  analysis.notes.push_back(
      {Note::Kind::adjusted,
       concat("the covariance of these rows is singular (too few rows): they vary in ",
              analysis.frame.variances.size(), " directions, and the others map to zero")});
  return analysis;
}

}  // namespace

struct Whitener::Fitted {
  Fitted(Vector centre, PrincipalFrame axes)
      : mean(std::move(centre)),
        frame(std::move(axes)),
        forward(frame.forward, mean),
        backward(linalg::transposed(frame.backward), {}, mean) {}

  Vector mean;
  PrincipalFrame frame;
  LinearMap forward;
  LinearMap backward;
};

Whitener::Whitener(Options options) : options_(options) { options_.validate(); }

void Whitener::fit(const DataView& x) {
  const DataView rows = training_rows(x);
  const Index kept = options_.n_components.value_or(rows.cols());
  require(kept <= rows.cols(), "n_components must be at most the number of columns, ", rows.cols(), "; got ",
          kept);
  const bool is_zca = options_.method == WhiteningMethod::zca;
  require((is_zca ? rows.cols() : kept) <= kMostMatrixEntries / rows.cols(), "a map from ", rows.cols(),
          " columns would have more than 2^30 entries; give a smaller n_components, with method='pca'");
  std::optional<Analysis> leading = analyse_leading(rows, kept, options_.shrinkage);
  Analysis analysis = leading ? std::move(*leading) : analyse(rows, context_of(rows), options_.shrinkage);
  PrincipalFrame& frame = analysis.frame;
  resize(frame, is_zca ? std::min(kept, length(frame.variances)) : kept);
  if (is_zca) turn_back(frame);
  frame.variances.resize(kept);
  atomically(*this, [&](Whitener& draft) {
    draft.begin_fit(rows.cols());
    for (const Note& note : analysis.notes) draft.add_note(note.kind, note.text);
    draft.fitted_ = std::make_shared<Fitted>(std::move(analysis.mean), std::move(frame));
  });
}

const Whitener::Fitted& Whitener::fitted() const {
  require_fitted();
  return *fitted_;
}

Matrix Whitener::transform(const DataView& x) const {
  return fitted().forward.apply(query_rows(x), Precision::of_rows);
}

void Whitener::transform(const DataView& x, Span<double> out) const {
  fitted().forward.apply(query_rows(x), Precision::of_rows, out, {});
}

Matrix Whitener::inverse_transform(const DataView& whitened) const {
  const Index outputs = fitted().forward.outputs();
  require(!whitened.is_sparse(), "whitened rows must be dense");
  require(whitened.cols() == outputs, "X has ", whitened.cols(), " columns, but whitened rows have ",
          outputs);
  return fitted_->backward.apply(whitened, Precision::full);
}

std::shared_ptr<const RowMap> Whitener::row_map() const {
  return std::make_shared<AffineRows>(n_features(), mean(), Vector(), components());
}

const Vector& Whitener::mean() const { return fitted().mean; }
const Matrix& Whitener::components() const { return fitted().frame.forward; }
const Vector& Whitener::explained_variance() const { return fitted().frame.variances; }

State Whitener::fitted_state() const {
  return State::map()
      .set("mean", fitted_->mean)
      .set("explained_variance", fitted_->frame.variances)
      .set("components", fitted_->frame.forward)
      .set("inverse_components", fitted_->frame.backward);
}

void Whitener::restore_fitted(const State& fitted) {
  PrincipalFrame frame;
  frame.variances = fitted["explained_variance"].vector();
  frame.forward = fitted["components"].array({kAnySize, n_features()});
  if (frame.forward.empty()) fitted["components"].reject("at least one row");
  frame.backward = fitted["inverse_components"].array(frame.forward.shape());
  Vector mean = fitted["mean"].vector(n_features());
  require_finite("mean", mean);
  require_finite("components", frame.forward);
  require_finite("inverse_components", frame.backward);
  fitted_ = std::make_shared<Fitted>(std::move(mean), std::move(frame));
}

}  // namespace patrec
