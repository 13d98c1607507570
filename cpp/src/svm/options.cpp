#include <cmath>

#include "patrec/svm.hpp"
#include "runtime/fail.hpp"

namespace patrec {

State MarginOptions::store_class_weight() const {
  if (!class_weight.empty()) return class_weight;
  return balanced ? State("balanced") : State();
}

void MarginOptions::read_class_weight(const State& entry) {
  balanced = entry.type() == State::Type::text && entry.choice({"balanced"}) == 0;
  if (!balanced) class_weight = entry.vector();
}

void MarginOptions::check_together() const {
  require(!balanced || class_weight.empty(), "class_weight is either balanced or given, not both");
  for (const double factor : class_weight) {
    require(factor >= 0 && std::isfinite(factor), "class_weight must be finite and not negative; got ",
            factor);
  }
}

State SVCOptions::store_gamma() const {
  if (const double* value = std::get_if<double>(&gamma)) return *value;
  return std::get<GammaRule>(gamma) == GammaRule::scale ? "scale" : "auto";
}

void SVCOptions::read_gamma(const State& entry) {
  if (entry.type() == State::Type::text) {
    gamma = static_cast<GammaRule>(entry.choice({"scale", "auto"}));
  } else {
    gamma = entry.real();
  }
}

void SVCOptions::check_together() const {
  if (const double* value = std::get_if<double>(&gamma)) {
    require(*value >= 0 && std::isfinite(*value), "gamma must be finite and not negative; got ", *value);
  }
  require(decision_function_shape == MultiClass::ovr || multi_class == MultiClass::ovo,
          "decision_function_shape='ovo' needs the pairs of multi_class='ovo'");
  require(!standardize || kernel != SvmKernel::precomputed,
          "standardize cannot apply to a precomputed kernel; standardise the rows before computing it");
}

void LinearSVCOptions::check_together() const {
  require(std::isfinite(C), "C must be a finite number above 0; got ", C);
  require(multi_class == LinearMultiClass::crammer_singer || penalty == Penalty::l2 ||
              loss == MarginLoss::squared_hinge,
          "penalty='l1' is not supported with loss='hinge'; use loss='squared_hinge'");
}

}  // namespace patrec
