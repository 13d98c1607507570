#include "decision/calibration/calibrator.hpp"

#include <algorithm>
#include <numeric>

#include "decision/decider.hpp"

namespace patrec {
namespace {

using calibration::Claims;
using held_out::Sample;
using held_out::Trials;

// Where the whole fit can be tried, rows only have to show a few numbers. Otherwise they also have to fit
// models like it.
constexpr Index kRowsToTry = 4096;
constexpr double kMostRowsToTry = 65536;
constexpr double kMostOperations = 2e10;
constexpr Index kCellsToTry = Index{1} << 20;
constexpr Index kRowsToRefit = 16384;
constexpr Index kCellsToRefit = Index{1} << 22;
// Later rows replace earlier claims only if their classes are about as much of the whole.
constexpr double kLeastPart = 0.8;
constexpr Index kMostScores = Index{1} << 22;

// A rare class is decided only if the others are shown to pass for it even more seldom than it comes.
Index rows_to_try(const Classifier& classifier) {
  if (!classifier.is_fitted()) return kRowsToTry;
  const Vector& weights = classifier.class_weights();
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double rows = 0;
  for (const double weight : weights) rows = std::max(rows, weight > 0 ? 10 * total / weight : 0);
  if (rows <= kRowsToTry) return kRowsToTry;
  rows = std::min({rows, kMostRowsToTry, kMostOperations / (classifier.scoring_plan().row_cost + 1)});
  return std::max(static_cast<Index>(rows), kRowsToTry);
}

Claims from_own_densities(const Classifier& classifier) {
  const Index classes = classifier.n_classes();
  const Index each =
      std::max<Index>(std::min(kRowsToTry, kCellsToTry / classifier.n_features()) / classes, 4);
  Sample sample(classes, each * classes);
  try {
    for (std::int32_t c = 0; c < classes; ++c) {
      const Matrix rows = classifier.class_density(c)->sample(each, c);
      sample = sample.with_rows(rows, std::vector<std::int32_t>(each, c));
    }
  } catch (const InvalidArgument&) {
    return Claims(classifier);
  }
  return calibration::try_classifier(classifier, Trials(sample.rows(), sample.table_rows(), 0),
                                     Calibration::none);
}

Claims from_sample(const Classifier& classifier, const Sample& sample, double table_rows,
                   Calibration method) {
  held_out::LabelledRows rows = sample.rows();
  if (rows.size() == 0) return Claims(classifier);
  const Index folds = Trials::usual_folds(rows.size());
  return calibration::try_classifier(classifier, Trials(std::move(rows), table_rows, folds), method);
}

}  // namespace

std::shared_ptr<const Calibrator> Calibrator::of(Claims claims) {
  const Calibration method = claims.maps_scores ? Calibration::automatic : Calibration::temperature;
  return std::make_shared<Calibrator>(method, std::nullopt,
                                      Earlier{std::make_shared<const Claims>(std::move(claims)), nullptr});
}

Sample Calibrator::sample_for(const Classifier& classifier, const DataView& x) {
  const bool refits = classifier.is_fitted() && classifier.leaves_out() == LeaveOut::never &&
                      !classifier.traits().subtracts_rows;
  const Index classes = std::max<Index>(classifier.n_classes(), 1);
  const Index rows = std::min(refits ? kRowsToRefit : rows_to_try(classifier), kMostScores / classes + 1);
  return {classes, Sample::capacity_for(x, rows, refits ? kCellsToRefit : kCellsToTry)};
}

std::shared_ptr<const Calibrator> Calibrator::renewed() const {
  return std::make_shared<Calibrator>(method_, sample_, earlier_);
}

std::shared_ptr<const Calibrator> Calibrator::renumbered(const Classifier& classifier,
                                                         const ClassChange& change) const {
  Earlier earlier;
  if (earlier_.classifier) {
    std::unique_ptr<Classifier> before = earlier_.classifier->clone();
    const Vector kept = change.applied_to(before->class_weights());
    if (*std::max_element(kept.begin(), kept.end()) > 0) {
      before->set_classes(classifier.labels(), classifier.decision_options());
      earlier.classifier = std::move(before);
    }
  }
  if (earlier_.claims && (earlier.classifier || !earlier_.classifier))
    earlier.claims = std::make_shared<const Claims>(earlier_.claims->renumbered(classifier, change));
  return std::make_shared<Calibrator>(
      method_, sample_ ? std::optional(sample_->renumbered(change)) : std::nullopt, std::move(earlier));
}

std::shared_ptr<const Calibrator> Calibrator::with_rows(const Classifier& before,
                                                        const Classifier& classifier, const DataView& x,
                                                        const Labels& y) const {
  const Sample sample = sample_ ? *sample_ : sample_for(classifier, x);
  Earlier earlier = earlier_;
  if (earlier.claims && !earlier.classifier) earlier.classifier = before.clone();
  const Calibration chosen = classifier.decision_options().calibration;
  return std::make_shared<Calibrator>(chosen == Calibration::none ? method_ : chosen,
                                      sample.with_rows(x, y.codes), std::move(earlier));
}

const Claims& Calibrator::claims(const Classifier& classifier) const {
  if (earlier_.claims && !sample_) return *earlier_.claims;
  return claims_.get([&] {
    if (!sample_) return from_own_densities(classifier);
    return earlier_.claims ? continued(classifier)
                           : from_sample(classifier, *sample_, sample_->table_rows(), method_);
  });
}

Claims Calibrator::continued(const Classifier& classifier) const {
  const Vector& before = earlier_.classifier->class_weights();
  const Vector& now = classifier.class_weights();
  const double share =
      std::accumulate(before.begin(), before.end(), 0.0) / std::accumulate(now.begin(), now.end(), 0.0);
  const bool has_new_class =
      std::count(before.begin(), before.end(), 0.0) > std::count(now.begin(), now.end(), 0.0);
  const held_out::LabelledRows rows = sample_->rows();
  const Vector frequencies = normalised(now);
  const auto share_of = [&](const auto& has_class) {
    double sum = 0;
    for (std::int32_t c = 0; c < length(now); ++c) sum += has_class(c) ? frequencies[c] : 0;
    return sum;
  };
  const double sampled =
      share_of([&](std::int32_t c) { return std::count(rows.classes.begin(), rows.classes.end(), c) > 0; });
  const double tried = share_of([&](std::int32_t c) { return earlier_.claims->held_out_rows[c] > 0; });
  const bool was_trivial =
      std::count_if(before.begin(), before.end(), [](double weight) { return weight > 0; }) < 2;
  if (was_trivial || ((share < 0.5 || has_new_class) && sampled > kLeastPart * tried))
    return from_sample(classifier, *sample_, sample_->table_rows() / std::max(1 - share, 1e-9), method_);
  // The earlier model knows nothing of a new class, and if it keeps its rows it may hold copies of these.
  const bool holds_out = has_new_class || classifier.leaves_out() == LeaveOut::with_equal_rows;
  Trials trials(rows, sample_->table_rows(), holds_out ? Trials::usual_folds(rows.size()) : 0);
  trials.earlier = earlier_.classifier.get();
  const Claims later = calibration::try_classifier(holds_out ? classifier : *trials.earlier, trials, method_);
  // Older evidence is about a smaller fit, and fades.
  return earlier_.claims->joined(std::max(share, 0.5), later, frequencies).about(classifier);
}

}  // namespace patrec
