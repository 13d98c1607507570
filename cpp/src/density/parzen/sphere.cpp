#include "density/parzen/sphere.hpp"

#include <algorithm>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::sphere {
namespace {

/// A pole in float32 lies a little beyond the true one.
constexpr double kHighestLatitude = 0.5 * kPi + 1e-6;

double farthest_angle(const WindowShape& shape, double radius) {
  return std::min(shape.reach() * radius, kPi);
}

}  // namespace

void require_place(const double* place, const DataView& x, Index row) {
  if (std::abs(place[0]) <= kHighestLatitude) return;
  fail("X has the latitude ", place[0], " at row ", x.source_row(row),
       ", beyond the pole; the haversine metric takes latitude and then longitude, in radians");
}

void to_vector(double* place) {
  const double latitude = place[0];
  const double longitude = place[1];
  place[0] = std::cos(latitude) * std::cos(longitude);
  place[1] = std::cos(latitude) * std::sin(longitude);
  place[2] = std::sin(latitude);
}

double log_integral(const WindowShape& shape, double radius) {
  // Gauss's three-point rule, which on this many panels is exact to rounding.
  constexpr int kPanels = 2048;
  const double step = farthest_angle(shape, radius) / kPanels;
  const double offset = 0.5 * std::sqrt(0.6) * step;
  const auto ring = [&](double angle) { return shape.height(angle / radius) * std::sin(angle); };
  double total = 0;
  for (int panel = 0; panel < kPanels; ++panel) {
    const double middle = (panel + 0.5) * step;
    total += 5 * ring(middle - offset) + 8 * ring(middle) + 5 * ring(middle + offset);
  }
  return std::log(2 * kPi * total * step / 18);
}

void displace(double* place, const WindowShape& shape, double radius, Random& random) {
  // Rejection: no kernel exceeds 1, or 1 / r, so height times sine is at most the lesser of 1 and the radius.
  double angle = farthest_angle(shape, radius) * random.uniform();
  while (random.uniform() * std::min(radius, 1.0) >= shape.height(angle / radius) * std::sin(angle)) {
    angle = farthest_angle(shape, radius) * random.uniform();
  }
  const double bearing = 2 * kPi * random.uniform();
  const double north = std::sin(angle) * std::cos(bearing);
  const double east = std::sin(angle) * std::sin(bearing);
  const double up = std::cos(angle) * std::sin(place[0]) + north * std::cos(place[0]);
  const double outwards = std::cos(angle) * std::cos(place[0]) - north * std::sin(place[0]);
  place[0] = std::atan2(up, std::hypot(outwards, east));
  place[1] = std::remainder(place[1] + std::atan2(east, outwards), 2 * kPi);
}

}  // namespace patrec::sphere
