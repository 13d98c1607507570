#pragma once

#include "decision/calibration/claims.hpp"

namespace patrec {

/// A fitted classifier's way to its claims. It keeps a bounded sample of the training rows, in memory only,
/// and tries the classifier on them when a claim is first wanted: so `fit` and `predict` pay only for the
/// sample.
class Calibrator {
 public:
  using Claims = calibration::Claims;

  /// What is known from rows that are gone, as after a load. The sample's rows are new to that classifier.
  struct Earlier {
    std::shared_ptr<const Claims> claims;
    std::shared_ptr<const Classifier> classifier;  ///< null until it has learned more
  };

  /// Without a sample, rows are drawn from the classifier's own densities, which are taken at their word.
  Calibrator(Calibration method, std::optional<held_out::Sample> sample, Earlier earlier = Earlier())
      : method_(method), sample_(std::move(sample)), earlier_(std::move(earlier)) {}

  static std::shared_ptr<const Calibrator> of(Claims claims);
  /// An empty sample that suits a classifier and rows like these.
  static held_out::Sample sample_for(const Classifier& classifier, const DataView& x);
  /// The same rows, for a classifier whose scores have changed.
  std::shared_ptr<const Calibrator> renewed() const;
  /// For a classifier whose classes have changed.
  std::shared_ptr<const Calibrator> renumbered(const Classifier& classifier, const ClassChange& change) const;
  std::shared_ptr<const Calibrator> with_rows(const Classifier& before, const Classifier& classifier,
                                              const DataView& x, const Labels& y) const;

  const Claims& claims(const Classifier& classifier) const;
  /// Whether the claims may hold a temperature, which every method applies.
  bool tempers() const { return method_ == Calibration::temperature; }

 private:
  Claims continued(const Classifier& classifier) const;

  Calibration method_;
  std::optional<held_out::Sample> sample_;
  Earlier earlier_;
  Lazy<Claims> claims_;
};

}  // namespace patrec
