#pragma once

#include "decision/calibration/claims.hpp"

namespace patrec {

/// A fitted classifier's way to its claims. It keeps a bounded sample of the training rows, in memory only,
/// and tries the classifier on them when a claim is first wanted: so `fit` and `predict` pay only for the
/// sample.
class Calibrator {
 public:
  using Claims = calibration::Claims;

  /// Without a sample, rows are drawn from the classifier's own densities, which are taken at their word.
  /// `earlier` claims stand until the sample is about as large as theirs was.
  Calibrator(Calibration method, std::optional<held_out::Sample> sample,
             std::shared_ptr<const Claims> earlier = nullptr)
      : method_(method), sample_(std::move(sample)), earlier_(std::move(earlier)) {}

  static std::shared_ptr<const Calibrator> of(Claims claims);
  /// An empty sample that suits a classifier and rows like these.
  static held_out::Sample sample_for(const Classifier& classifier, const DataView& x);
  /// The same rows, for a classifier whose scores have changed.
  std::shared_ptr<const Calibrator> renewed() const;
  std::shared_ptr<const Calibrator> with_rows(const Classifier& classifier, const DataView& x,
                                              const Labels& y) const;

  const Claims& claims(const Classifier& classifier) const;
  /// Whether the claims may hold a temperature, which every method applies.
  bool tempers() const { return method_ == Calibration::temperature; }

 private:
  Calibration method_;
  std::optional<held_out::Sample> sample_;
  std::shared_ptr<const Claims> earlier_;
  Lazy<Claims> claims_;
};

}  // namespace patrec
