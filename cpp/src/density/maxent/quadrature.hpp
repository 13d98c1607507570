#pragma once

#include "model/bounds.hpp"

namespace patrec::maxent {

/// Points and weights whose weighted sums stand for integrals.
struct Quadrature {
  static constexpr Index kPanelPoints = 16;

  Vector points;
  Vector weights;

  /// Gauss-Legendre rules on the panels between ascending edges, panel after panel.
  static Quadrature on_panels(const Vector& edges);
};

/// Edges of panels that double in width away from `centre`, starting at `scale`. They reach the
/// finite ends of the domain, and `scale * 2^octaves` towards the others.
Vector graded_edges(Interval domain, double centre, double scale, int octaves);

}  // namespace patrec::maxent
