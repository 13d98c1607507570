#include "em/ascent.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace patrec::em {
namespace {

constexpr double kLeastChance = 1e-30;

Matrix likeliest_chances(const Matrix& counts, Matrix chances) {
  for (Index i = 0; i < chances.rows(); ++i) {
    const double total = std::accumulate(counts.row(i), counts.row(i + 1), 0.0);
    for (Index j = 0; total > 0 && j < chances.cols(); ++j) {
      if (chances(i, j) > 0) chances(i, j) = std::max(counts(i, j) / total, kLeastChance);
    }
  }
  return chances;
}

// Where three steps lead in one stride. A number keeps a tenth of what it had.
double ahead_of(double first, double second, double third, double stride) {
  const double beyond = stride - 1;
  const double last = third - second;
  return std::max(third + beyond * (2 * last + beyond * (last - (second - first))), third / 10);
}

// Any density's statistics are linear in the rows' shares, so those are what is extrapolated.
class FamilyClimber final : public Climber {
 public:
  FamilyClimber(const Assignment& assignment, Ascent& ascent)
      : assignment_(assignment), ascent_(ascent), total_weight_(assignment.rows().total_weight()) {}

  double step() override {
    const double objective = expect(ascent_, last_);
    maximise(ascent_, last_);
    return objective;
  }

  void mark_path(int point) override { std::swap(path_[point], last_); }

  double path_stride() const override {
    constexpr double kLongestStride = 1e4;
    std::vector<std::pair<double, double>> sums(ceil_div(last_.table.rows(), kTileRows));
    last_.table.for_each_tile([&](Index begin, Index count) {
      double speed = 0;
      double bend = 0;
      const std::array<const double*, 3> points{path_[0].table.from(begin), path_[1].table.from(begin),
                                                last_.table.from(begin)};
      for (Index r = 0; r < count; ++r) {
        double own_speed = 0;
        double own_bend = 0;
        for (Index at = r; at < last_.table.members() * kTileRows; at += kTileRows) {
          const double first = points[1][at] - points[0][at];
          const double turn = points[2][at] - points[1][at] - first;
          own_speed += first * first;
          own_bend += turn * turn;
        }
        speed += own_speed / assignment_.rows().weight(begin + r);
        bend += own_bend / assignment_.rows().weight(begin + r);
      }
      sums[begin / kTileRows] = {speed, bend};
    });
    std::pair<double, double> all{0, 0};
    for (const auto& [speed, bend] : sums) all = {all.first + speed, all.second + bend};
    return all.second > 0 ? std::clamp(std::sqrt(all.first / all.second), 1.0, kLongestStride) : 1;
  }

  std::optional<double> leap(double stride, double least) override {
    extrapolate(stride);
    Ascent tried{ascent_.family, ascent_.chances};
    maximise(tried, path_[0]);
    const double objective = expect(tried, path_[0]);
    if (!(objective >= least)) return std::nullopt;
    std::swap(path_[0], last_);
    maximise(tried, last_);
    ascent_ = std::move(tried);
    return objective;
  }

  Index n_parameters() const override {
    return std::max<Index>(ascent_.family->n_parameters().value_or(0) + free_chances(ascent_.chances), 1);
  }

  Vector shares() const {
    Vector totals = last_.table.totals();
    for (double& total : totals) total /= total_weight_;
    return totals;
  }

 private:
  struct Point {
    Table table;
    Matrix counts;
  };

  double expect(const Ascent& from, Point& point) const {
    if (point.table.rows() == 0) point.table = Table(assignment_.rows().rows(), from.chances.cols());
    from.family->score(point.table);
    return assignment_.share_out(from.chances, point.table, point.counts) / total_weight_;
  }

  static void maximise(Ascent& ascent, const Point& point) {
    ascent.family = ascent.family->refitted(point.table);
    ascent.chances = likeliest_chances(point.counts, std::move(ascent.chances));
  }

  // Overwrites the first point of the path.
  void extrapolate(double stride) {
    Point& ahead = path_[0];
    for (Index i = 0; i < ahead.counts.size(); ++i)
      ahead.counts[i] = ahead_of(ahead.counts[i], path_[1].counts[i], last_.counts[i], stride);
    ahead.table.for_each_tile([&, end = ahead.table.members() * kTileRows](Index begin, Index count) {
      double* first = ahead.table.from(begin);
      const double* second = path_[1].table.from(begin);
      const double* third = last_.table.from(begin);
      for (Index r = 0; r < count; ++r) {
        double total = 0;
        for (Index at = r; at < end; at += kTileRows)
          total += first[at] = ahead_of(first[at], second[at], third[at], stride);
        const double scale = total > 0 ? assignment_.rows().weight(begin + r) / total : 0;
        for (Index at = r; at < end; at += kTileRows) first[at] *= scale;
      }
    });
  }

  const Assignment& assignment_;
  Ascent& ascent_;
  double total_weight_;
  Point last_;
  Point path_[2];
};

}  // namespace

Ascent ascend(const Assignment& assignment, Ascent start, const Stopping& stopping) {
  FamilyClimber climber(assignment, start);
  Climb done = climb(climber, stopping);
  start.climb = std::move(done);
  start.shares = climber.shares();
  return start;
}

Index free_chances(const Matrix& chances) {
  return std::count_if(chances.begin(), chances.end(), [](double chance) { return chance > 0; }) -
         chances.rows();
}

}  // namespace patrec::em
