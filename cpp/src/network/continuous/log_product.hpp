#pragma once

#include <cmath>
#include <utility>

namespace patrec::network {

/// The logarithm of a product. One logarithm serves many factors, as long as their product stays in range.
class LogProduct {
 public:
  void multiply(double factor) {
    if (!is_moderate(product_) || !is_moderate(factor)) sum_ += std::log(std::exchange(product_, 1));
    product_ *= factor;
  }
  double log() const { return sum_ + std::log(product_); }

 private:
  static bool is_moderate(double value) { return value > 1e-150 && value < 1e150; }

  double sum_ = 0;
  double product_ = 1;
};

}  // namespace patrec::network
