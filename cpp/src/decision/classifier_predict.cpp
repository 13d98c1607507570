#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "decision/decider.hpp"
#include "patrec/classifier.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using calibration::Claims;

// Far quicker than comparing numbers, which would show in the time of one row.
bool have_same_bits(const Vector& first, const Vector& second) {
  return first.size() == second.size() &&
         (first.empty() || std::memcmp(static_cast<const void*>(first.data()), second.data(),
                                       first.size() * sizeof(double)) == 0);
}

void require_room(Index room, Index needed) {
  if (room != needed) fail("the output has room for ", room, " values, but there are ", needed);
}

/// Scores rows for a decider's posteriors, which need no closeness and no density.
void for_each_posterior_tile(const Classifier& classifier, const Decider& decider, const DataView& rows,
                             bool only_labels, FunctionRef<void(const EvidenceTile& tile, Index first)> use) {
  if (!decider.maps_scores()) {
    return for_each_score_tile(classifier, rows, decider.posterior_request(only_labels),
                               [&](EvidenceTile& tile, Index first, int) { use(tile, first); });
  }
  WorkerScratch<> scratch(Examiner::scratch_size(rows.cols()));
  for_each_score_tile(classifier, rows, decider.posterior_request(),
                      [&](EvidenceTile& tile, Index first, int worker) {
                        Examiner::Findings findings;
                        decider.meaning().claims->examiner.examine(
                            classifier, rows.slice(first, tile.scores.rows), tile, findings, scratch[worker]);
                        use(tile, first);
                      });
}

void fill_posteriors(const Classifier& classifier, const Claims* claims, const DataView& rows,
                     bool logarithms, Span<double> out) {
  require_room(out.size(), rows.rows() * classifier.n_classes());
  const Decider decider(classifier, {}, claims);
  decider.require_posteriors();
  for_each_posterior_tile(classifier, decider, rows, false, [&](const EvidenceTile& tile, Index first) {
    decider.posteriors(tile, logarithms);
    kernels::decision().copy_to_rows(tile.scores, &out[first * tile.scores.classes]);
  });
}

Matrix make_table(const Classifier& classifier, const DataView& x,
                  void (Classifier::*fill)(const DataView&, Span<double>) const) {
  Matrix values(x.rows(), classifier.n_classes());
  (classifier.*fill)(x, values);
  return values;
}

}  // namespace

void Classifier::predict(const DataView& x, Span<std::int32_t> out) const {
  const DataView rows = query_rows(x);
  require_room(out.size(), rows.rows());
  const Decider decider(*this, {}, claims_of_predictions());
  for_each_posterior_tile(*this, decider, rows, true,
                          [&](const EvidenceTile& tile, Index first) { decider.labels(tile, &out[first]); });
}

std::vector<std::int32_t> Classifier::predict(const DataView& x) const {
  std::vector<std::int32_t> labels(x.rows());
  predict(x, labels);
  return labels;
}

void Classifier::predict_proba(const DataView& x, Span<double> out) const {
  fill_posteriors(*this, claims_of_predictions(), query_rows(x), false, out);
}
void Classifier::predict_log_proba(const DataView& x, Span<double> out) const {
  fill_posteriors(*this, claims_of_predictions(), query_rows(x), true, out);
}

void Classifier::predict_joint_log_proba(const DataView& x, Span<double> out) const {
  const DataView rows = query_rows(x);
  require_room(out.size(), rows.rows() * n_classes());
  const Decider decider(*this, {}, nullptr);
  for_each_score_tile(*this, rows, {true}, [&](EvidenceTile& tile, Index first, int) {
    decider.discriminants(tile.scores);
    kernels::decision().copy_to_rows(tile.scores, &out[first * n_classes()]);
  });
}

Matrix Classifier::predict_proba(const DataView& x) const {
  return make_table(*this, x, &Classifier::predict_proba);
}
Matrix Classifier::predict_log_proba(const DataView& x) const {
  return make_table(*this, x, &Classifier::predict_log_proba);
}
Matrix Classifier::predict_joint_log_proba(const DataView& x) const {
  return make_table(*this, x, &Classifier::predict_joint_log_proba);
}

Decisions Classifier::decide(const DataView& x, const DecisionRule& rule,
                             Span<const std::int32_t> groups) const {
  const DataView rows = query_rows(x);
  const Claims* shown = claims();
  const std::optional<Examiner> own = shown == nullptr ? std::optional(Examiner(*this)) : std::nullopt;
  const Matrix in_sequences =
      !groups.empty() && traits().is_sequential ? score_table(*this, rows, {true}, groups).scores : Matrix();
  const auto score = [&](const DataView& block, const ScoreBlock& out, double* scratch) {
    if (in_sequences.empty()) return score_block(block, out, scratch);
    for (Index c = 0; c < n_classes(); ++c)
      std::copy_n(&in_sequences(c, block.place_in(rows)), block.rows(), out.values + c * out.stride);
  };
  const auto examine_rows = [&](const DataView& block, EvidenceTile& tile, Examiner::Findings& findings,
                                double* scratch) {
    (own ? *own : shown->examiner).examine(*this, block, tile, findings, scratch);
  };
  const Examine examine = examine_rows;
  return decide_from_scores({scoring_plan(), n_classes(), score},
                            Decider(*this, completed(rule), shown, !groups.empty()), rows, groups, &examine);
}

// Saerens, Latinne and Decaestecker (2002), with one more case in the training frequencies, so that no class
// becomes impossible.
Vector Classifier::estimate_priors(const DataView& x) const {
  constexpr Index kMostScores = Index{1} << 20;
  constexpr int kMostSteps = 2000;
  const DataView all = query_rows(x).without_weightless_rows();
  require(all.rows() > 0, "X has no rows of positive weight; at least 1 is required");
  const Index classes = n_classes();
  const DataView rows = all.select_rows(
      held_out::Sample(1, std::max(kMostScores / classes, 8 * classes)).chosen_rows(all, {}, {}));
  const Vector frequencies = normalised(class_weights());
  DecisionRule rule;
  rule.priors = frequencies;
  const Decider decider(*this, rule, claims());
  decider.require_posteriors();
  Matrix posteriors(rows.rows(), classes);
  for_each_posterior_tile(*this, decider, rows, false, [&](const EvidenceTile& tile, Index first) {
    decider.posteriors(tile, false);
    kernels::decision().copy_to_rows(tile.scores, posteriors.row(first));
  });
  const double unit = static_cast<double>(rows.rows()) / rows.total_weight();
  Vector priors = frequencies;
  for (int step = 0; step < kMostSteps; ++step) {
    Vector factors(classes);
    for (Index c = 0; c < classes; ++c) factors[c] = frequencies[c] > 0 ? priors[c] / frequencies[c] : 0;
    Vector counts = parallel_reduce(
        rows.rows(), kTileRows, 4.0 * static_cast<double>(classes), classes * Index{sizeof(double)},
        [&] { return Vector(classes); },
        [&](Vector& sums, Index begin, Index count, int) {
          for (Index r = begin; r < begin + count; ++r) {
            const double* row = posteriors.row(r);
            const double share =
                unit * rows.weight(r) / std::inner_product(factors.begin(), factors.end(), row, 0.0);
            for (Index c = 0; c < classes; ++c) sums[c] += share * row[c];
          }
        },
        [&](Vector& into, const Vector& from) {
          std::transform(into.begin(), into.end(), from.begin(), into.begin(), std::plus<>());
        });
    for (Index c = 0; c < classes; ++c) counts[c] = counts[c] * factors[c] + frequencies[c];
    const Vector before = std::exchange(priors, normalised(std::move(counts)));
    if (std::equal(before.begin(), before.end(), priors.begin(),
                   [](double a, double b) { return std::abs(a - b) < 1e-7; }))
      break;
    check_interrupt();
  }
  return priors;
}

struct Workspace::Buffers {
  Buffers(const Classifier& classifier, const DecisionRule& rule)
      : calibrator(classifier.calibrator_),
        decider(classifier, rule, classifier.claims()),
        examiner(calibrator ? classifier.claims()->examiner : Examiner(classifier)),
        class_weights(classifier.class_weights()),
        priors(classifier.priors()),
        loss(classifier.decision_options().loss.values()),
        n_features(classifier.n_features()),
        scratch_size(std::max(classifier.scoring_plan().scratch_size, Examiner::scratch_size(n_features))),
        scores(2 * classifier.n_classes() * kTileRows),
        scratch(scratch_size),
        decisions(decider.allocate(1)) {
    const bool asks_more_than_a_label =
        !rule.priors.empty() || !rule.loss.empty() || rule.reject_threshold || rule.reject_cost;
    if (asks_more_than_a_label) decider.require_posteriors();
  }

  // The decider holds a classifier's terms, and would silently impose them on another.
  bool serves(const Classifier& classifier) const {
    return calibrator == classifier.calibrator_ && n_features == classifier.n_features() &&
           have_same_bits(class_weights, classifier.class_weights()) &&
           have_same_bits(priors, classifier.priors()) &&
           have_same_bits(loss, classifier.decision_options().loss.values()) &&
           decider.meaning().kind == classifier.score_kind() &&
           scratch_size >= classifier.scoring_plan().scratch_size;
  }

  std::shared_ptr<const Calibrator> calibrator;
  Decider decider;
  Examiner examiner;
  Vector class_weights;
  Vector priors;
  Vector loss;
  Index n_features;
  Index scratch_size;
  Vector scores;
  Buffer<> scratch;
  Decisions decisions;
};

Workspace::Workspace(const Classifier& classifier, const DecisionRule& rule) {
  classifier.require_fitted();
  buffers_ = std::make_unique<Buffers>(classifier, classifier.completed(rule));
  // A model may build its tables for novelty at the first row, and that must not be the caller's.
  if (buffers_->decider.request().closeness) classifier.decide_row(Vector(classifier.n_features()), *this);
}
Workspace::Workspace(Workspace&& other) noexcept = default;
Workspace& Workspace::operator=(Workspace&& other) noexcept = default;
Workspace::~Workspace() = default;

RowDecision Classifier::decide_row(Span<const double> row, Workspace& workspace) const {
  const DataView x = query_rows(DataView(row.data(), 1, row.size()));
  Workspace::Buffers* buffers = workspace.buffers_.get();
  if (buffers == nullptr || !buffers->serves(*this)) {
    fail("the workspace was made for another classifier, or before this one was refitted or given new terms");
  }
  const Decider& decider = buffers->decider;
  const ScoreRequest request = decider.request();
  double* scores = buffers->scores.data();
  EvidenceTile tile{{scores, kTileRows, n_classes(), 1},
                    request.closeness ? scores + n_classes() * kTileRows : nullptr};
  score_block(x, {scores, kTileRows, request.density, request.for_calibration, tile.closeness},
              buffers->scratch.data());
  RowDecision decision;
  decision.risk = decision.log_density = decision.typicality = kNaN;
  if (!decider.has_posteriors()) {
    decider.labels(tile, &decision.class_number);
    return decision;
  }
  Examiner::Findings findings;
  buffers->examiner.examine(*this, x, tile, findings, buffers->scratch.data());
  const DecisionTile out = Decider::part_of(buffers->decisions, 0);
  decider.measure_rows(tile, out.log_density);
  decider.decide(tile, out);
  return {*out.class_number,
          *out.rejected != 0,
          *out.risk,
          out.log_density != nullptr ? *out.log_density : kNaN,
          buffers->decisions.posterior,
          *out.novel != 0,
          out.action != nullptr ? *out.action : -1,
          out.typicality != nullptr ? *out.typicality : kNaN,
          buffers->decisions.candidates};
}

}  // namespace patrec
