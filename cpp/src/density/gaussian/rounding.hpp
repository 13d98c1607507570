#pragma once

#include <limits>

#include "kernels/decision.hpp"
#include "patrec/data_view.hpp"
#include "runtime/function_ref.hpp"

// Float32 rows may be scored in float32. Each row comes with a bound on its scores' rounding errors, at about
// five standard deviations, and is scored again in float64 if those could matter. No row depends on the
// others.
namespace patrec {

/// The relative error of one float32 operation is at most this.
inline constexpr double kFloatRounding = std::numeric_limits<float>::epsilon() / 2;
/// Errors in log densities of up to this move no posterior by more than half as much.
inline constexpr double kHarmlessError = 2e-4;
/// Beyond this, too many rows would have to be scored twice.
inline constexpr double kHopelessError = 2e-3;
/// With fewer columns, reading the rows takes longer than the arithmetic.
inline constexpr Index kLeastRoundedColumns = 32;

enum class Precision : std::uint8_t { full, of_rows };

bool may_round(const DataView& rows);

/// The place from which rows are measured before they are rounded, and a unit for each column.
class FloatFrame {
 public:
  FloatFrame() = default;
  /// `scales` are the reciprocals of the units, or zero for a column that does not count.
  FloatFrame(Vector centre, const Vector& scales);

  /// Whether the units leave float32 room for their products.
  bool is_in_range() const { return is_in_range_; }
  const Vector& centre() const { return centre_; }
  /// Packs a tile, and writes each row's length in those units: infinity if it has a gap or a bad cell.
  void pack(const DataView& rows, float* tile, double* lengths) const;

 private:
  Vector centre_;
  std::vector<float> origin_;
  std::vector<float> scales_;
  bool is_in_range_ = false;
};

/// Whether rounding could change a row's best class, or its posteriors by 1e-4 at any temperature from 1 up.
/// `lead` is that of the best class over the next.
bool is_in_doubt(double lead, double error);

/// Writes the scores of some rows, kTileRows apart.
using ExactScores = FunctionRef<void(const DataView& rows, double* out)>;
void score_again(const DataView& rows, const std::vector<Index>& doubtful, const kernels::ClassTile& scores,
                 ExactScores exact);

}  // namespace patrec
