#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "density/parzen/distinct_rows.hpp"
#include "kernels/series.hpp"
#include "runtime/buffer.hpp"

// A plane cut into strips along its second column, and each strip into boxes. One column is a single strip.
namespace patrec {

struct BoxPlace {
  std::int64_t strip = 0;
  std::int64_t step = 0;

  bool operator<(const BoxPlace& other) const {
    return strip != other.strip ? strip < other.strip : step < other.step;
  }
};

/// A lower triangular map under which boxes are unit squares.
struct BoxMap {
  /// Beyond this, rounding could put a point well outside its box.
  static constexpr double kFarthest = 0x1p38;

  double across = 0;
  double shear = 0;
  double along = 0;

  std::optional<BoxPlace> place_of(double first, double second, double farthest = kFarthest) const {
    if (!(std::abs(across * first) + std::abs(shear * first) + std::abs(along * second) < farthest))
      return {};
    return BoxPlace{round_down(across * first), round_down(shear * first + along * second)};
  }
  /// The frame in which a box reaches from -1 to 1.
  kernels::SeriesFrame frame_of(BoxPlace place) const;

 private:
  static std::int64_t round_down(double value) {
    const auto whole = static_cast<std::int64_t>(value);
    return whole - (value < static_cast<double>(whole) ? 1 : 0);
  }
};

/// Rows of one or two columns, grouped by box. Empty boxes take no memory, and rows too far out for a box are
/// left out.
class Boxes {
 public:
  struct Box {
    BoxPlace place;
    Index begin;
    Index count;
  };

  /// `data` is in the order of its first column, and outlives this.
  Boxes(const DistinctRows& data, const BoxMap& map);

  /// In the order of their places.
  const std::vector<Box>& all() const { return boxes_; }
  /// Rows of two columns are copied into `room`.
  kernels::SeriesPoints points(const Box& box, Vector& room) const;
  /// Of two columns: the rows that lie in none of these boxes, which are in the order of their places. The
  /// rows come box by box.
  DistinctRows rows_outside(const std::vector<const Box*>& boxes) const;

 private:
  void cut_line(const BoxMap& map);
  void cut_plane(const BoxMap& map);
  std::vector<Box> cut_strip(const BoxMap& map, Index begin, Index end);

  const DistinctRows& data_;
  std::vector<Box> boxes_;
  Buffer<std::int32_t> order_;  ///< of the rows of two columns, box by box
};

}  // namespace patrec
