#include "kernels/points.hpp"

#include <cmath>

#include "kernels/products.hpp"
#include "kernels/quotient.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

PATREC_INLINE double largest_coordinate(const double* values, Index count) {
  Wide<double> even = broadcast_wide(0.0);
  Wide<double> odd = even;
  Index j = 0;
  for (; j + 2 * kWide <= count; j += 2 * kWide) {
    even = max(abs(load_wide(values + j)), even);
    odd = max(abs(load_wide(values + j + kWide)), odd);
  }
  double largest = max_of(max(even, odd));
  for (; j < count; ++j) largest = std::fabs(values[j]) > largest ? std::fabs(values[j]) : largest;
  return largest;
}

Narrowing narrow(const double* values, Index count, float* out) {
  const double largest = largest_coordinate(values, count);
  if (largest > 0x1.fffffep127) return {largest, false};
  Wide<double> errors = broadcast_wide(0.0);
  Index j = 0;
  for (; j + kWide <= count; j += kWide) store_narrowed(out + j, load_wide(values + j));
  // In a loop of its own: where GCC 12 sees a vector narrowed and widened again, it drops both steps.
  for (j = 0; j + kWide <= count; j += kWide)
    errors = bit_or(errors, abs(load_as<Wide<double>>(out + j) - load_wide(values + j)));
  bool is_exact = sum_of(errors) == 0;
  for (; j < count; ++j) {
    out[j] = static_cast<float>(values[j]);
    is_exact = is_exact && out[j] == values[j];
  }
  return {largest, is_exact};
}

void widen(const float* values, Index count, double* out) {
  Index j = 0;
  for (; j + kWide <= count; j += kWide) store(out + j, load_as<Wide<double>>(values + j));
  for (; j < count; ++j) out[j] = values[j];
}

template <class Operation>
PATREC_INLINE void apply(double* values, Index count, double operand, const Operation& operation) {
  Index j = 0;
  for (; j + kWide <= count; j += kWide)
    store(values + j, operation(load_wide(values + j), broadcast_wide(operand)));
  for (; j < count; ++j) values[j] = operation(values[j], operand);
}

PATREC_INLINE void divide(double* values, Index count, double divisor) {
  const Wide<double> reciprocal = broadcast_wide(1 / divisor);
  Index j = 0;
  for (; has_safe_reciprocal(divisor) && j + kWide <= count; j += kWide)
    store(values + j, quotient(load_wide(values + j), broadcast_wide(divisor), reciprocal));
  for (; j < count; ++j) values[j] /= divisor;
}

/// Side by side, the sums of this many rows hide each other's latency.
constexpr Index kChains = 2 * kLanes;

PATREC_INLINE void sum_squares_in_order(double* const* rows, Index cols, double* out) {
  Vec sums[2] = {broadcast(0.0), broadcast(0.0)};
  Index j = 0;
  for (; j + kLanes <= cols; j += kLanes) {
    PATREC_UNROLL
    for (int half = 0; half < 2; ++half) {
      Vec square[kLanes];
      PATREC_UNROLL
      for (Index r = 0; r < kLanes; ++r) square[r] = load(rows[half * kLanes + r] + j);
      transpose(square[0], square[1], square[2], square[3]);
      PATREC_UNROLL
      for (const Vec column : square) sums[half] += column * column;
    }
  }
  store(out, sums[0]);
  store(out + kLanes, sums[1]);
  for (; j < cols; ++j) {
    for (Index r = 0; r < kChains; ++r) out[r] += rows[r][j] * rows[r][j];
  }
}

void make_unit(double* rows, Index count, Index cols, Index stride, double* is_zero) {
  for (Index first = 0; first < count; first += kChains) {
    const Index size = lesser(kChains, count - first);
    double* own[kChains];
    for (Index r = 0; r < kChains; ++r) own[r] = rows + (first + lesser(r, size - 1)) * stride;
    for (Index r = 0; r < size; ++r) {
      const double largest = largest_coordinate(own[r], cols);
      if (largest > 0) divide(own[r], cols, largest);
    }
    double squares[kChains];
    sum_squares_in_order(own, cols, squares);
    for (Index r = 0; r < size; ++r) {
      if (squares[r] > 0) {
        apply(own[r], cols, 1 / std::sqrt(squares[r]), [](auto a, auto b) { return a * b; });
      } else {
        is_zero[(first + r) * stride] = 1;
      }
    }
  }
}

void to_panel(double* rows, Index cols, const double* factors, double* panel) {
  constexpr Index kRows = kPanelRows<double>;
  for (Index first = 0; first < kRows; first += kLanes, rows += kLanes * cols) {
    Index j = 0;
    for (; j + kLanes <= cols; j += kLanes) {
      Vec square[kLanes];
      PATREC_UNROLL
      for (Index r = 0; r < kLanes; ++r) {
        square[r] = load(rows + r * cols + j);
        if (factors != nullptr) store(rows + r * cols + j, square[r] *= load(factors + j));
      }
      transpose(square[0], square[1], square[2], square[3]);
      PATREC_UNROLL
      for (Index k = 0; k < kLanes; ++k) store(panel + (j + k) * kRows + first, square[k]);
    }
    for (; j < cols; ++j) {
      for (Index r = 0; r < kLanes; ++r) {
        if (factors != nullptr) rows[r * cols + j] *= factors[j];
        panel[j * kRows + first + r] = rows[r * cols + j];
      }
    }
  }
}

void to_half_panel(const double* panel, Index cols, float* half) {
  for (Index j = 0; j < cols; ++j, panel += kPanelRows<double>, half += kPanelRows<float>) {
    for (Index r = 0; r < kPanelRows<double>; r += kWide) store_narrowed(half + r, load_wide(panel + r));
  }
}

}  // namespace

const PointKernels points_table = {narrow, widen, make_unit, to_panel, to_half_panel};

}  // namespace patrec::kernels::PATREC_ISA
