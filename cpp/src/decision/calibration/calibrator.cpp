#include "decision/calibration/calibrator.hpp"

#include <algorithm>

#include "decision/scoring.hpp"

namespace patrec {
namespace {

using calibration::Claims;
using held_out::Sample;
using held_out::Trials;

// Where the whole fit can be tried, rows only have to show a few numbers. Otherwise they also have to fit
// models like it.
constexpr Index kRowsToTry = 4096;
constexpr Index kCellsToTry = Index{1} << 20;
constexpr Index kRowsToRefit = 16384;
constexpr Index kCellsToRefit = Index{1} << 22;
constexpr Index kMostScores = Index{1} << 22;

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

Claims from_sample(const Classifier& classifier, const Sample& sample, Calibration method) {
  held_out::LabelledRows rows = sample.rows();
  if (rows.size() == 0) return Claims(classifier);
  const Index folds = Trials::usual_folds(rows.size());
  return calibration::try_classifier(classifier, Trials(std::move(rows), sample.table_rows(), folds), method);
}

}  // namespace

std::shared_ptr<const Calibrator> Calibrator::of(Claims claims) {
  const Calibration method = claims.maps_scores ? Calibration::automatic : Calibration::temperature;
  return std::make_shared<Calibrator>(method, std::nullopt,
                                      std::make_shared<const Claims>(std::move(claims)));
}

Sample Calibrator::sample_for(const Classifier& classifier, const DataView& x) {
  const bool refits = classifier.is_fitted() && classifier.leaves_out() == LeaveOut::never &&
                      !classifier.traits().subtracts_rows;
  const Index classes = std::max<Index>(classifier.n_classes(), 1);
  const Index rows = std::min(refits ? kRowsToRefit : kRowsToTry, kMostScores / classes + 1);
  return {classes, Sample::capacity_for(x, rows, refits ? kCellsToRefit : kCellsToTry)};
}

std::shared_ptr<const Calibrator> Calibrator::renewed() const {
  return std::make_shared<Calibrator>(method_, sample_, earlier_);
}

std::shared_ptr<const Calibrator> Calibrator::with_rows(const Classifier& classifier, const DataView& x,
                                                        const Labels& y) const {
  const Sample before = sample_ ? *sample_ : sample_for(classifier, x);
  return std::make_shared<Calibrator>(classifier.decision_options().calibration, before.with_rows(x, y.codes),
                                      earlier_);
}

const Claims& Calibrator::claims(const Classifier& classifier) const {
  if (earlier_ && !sample_) return *earlier_;
  return claims_.get([&] {
    if (!sample_) return from_own_densities(classifier);
    if (!earlier_ || 2 * sample_->size() >= std::min(earlier_->held_out_rows, sample_->capacity()))
      return from_sample(classifier, *sample_, method_);
    // The columns' constants and categories, and the classes' frequencies, are those of the model as it is
    // now.
    Claims claims = Claims::from_state(classifier, earlier_->state());
    claims.temperature = earlier_->temperature;
    return claims;
  });
}

}  // namespace patrec
