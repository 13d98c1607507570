#pragma once

#include <functional>
#include <optional>

#include "patrec/classifier.hpp"

namespace patrec {

enum class Metric : std::uint8_t {
  minkowski,  ///< of order `p`
  euclidean,
  manhattan,
  chebyshev,
  cosine,  ///< 1 - cos(angle); a row of zeros is at distance 1 from every row
  mahalanobis,
  precomputed,  ///< a row holds its distances to every training row
  squared_euclidean,
  standardized_euclidean,  ///< with each column over the root of its entry in `variances`
  correlation,             ///< the cosine metric on rows less their own means
  haversine,               ///< the angle between two places, given as (latitude, longitude) in radians
  hamming,                 ///< the share of the columns that differ
  jaccard,                 ///< between the sets of non-zero columns
  dice,                    ///< between the sets of non-zero columns
  canberra,                ///< the sum of |x - y| / (|x| + |y|)
  bray_curtis              ///< the sum of |x - y| over the sum of |x| + |y|
};

/// Every algorithm gives the same answers; they differ in speed alone.
enum class SearchAlgorithm : std::uint8_t {
  automatic,  ///< tries a tree on some training rows, and keeps it if it saves work
  kd_tree,
  brute
};

struct PATREC_API SearchOptions {
  PATREC_OPTIONS(SearchOptions);
  SearchAlgorithm algorithm = SearchAlgorithm::automatic;
  PATREC_OPTION_FORM(algorithm);
  Metric metric = Metric::minkowski;
  PATREC_OPTION_FORM(metric);
  PATREC_OPTION(double, p, 2, at_least(1).or_infinite());
  /// The Mahalanobis metric needs one of these two.
  Matrix covariance;
  Matrix inverse_covariance;
  Vector variances;
  /// For the Minkowski metric: a factor on each column's |x - y|^p. Empty means ones.
  Vector column_weights;
  PATREC_OPTION_FORM(metric_params);  ///< the four above
  PATREC_OPTION_CHECK();
};

/// A line of k neighbours for each query, nearest first.
struct Neighbors {
  Matrix distances;
  Array<Index> rows;
};

/// The neighbours of query i are entries `offsets[i]` to `offsets[i + 1] - 1`.
struct RadiusNeighbors {
  std::vector<Index> offsets;
  Vector distances;
  std::vector<Index> rows;
};

enum class NeighborOrder : std::uint8_t { by_row, by_distance };

class NeighborIndex;
class NeighborCount;
class RowClasses;

/// Exact searches among the training rows of a fitted model. Equal distances go to the lower row
/// number, and rows of weight zero are never found. Copies share the rows and outlive the model.
///
/// Where `x` is `std::nullopt` the queries are the `size()` indexed rows, each left out of its own answer.
class PATREC_API NeighborSearch {
 public:
  using Queries = std::optional<DataView>;

  explicit NeighborSearch(std::shared_ptr<const NeighborIndex> index) : index_(std::move(index)) {}

  /// The rows that can be found.
  Index size() const;
  /// The rows that were fitted or added, with those that weigh zero or were removed.
  Index n_training_rows() const;
  /// The numbers of the rows that can be found, which answers without `x` have a line each for.
  std::vector<Index> rows() const;
  /// The algorithm in use: never `automatic`.
  SearchAlgorithm algorithm() const;
  /// False if the metric normalises, whitens or otherwise transforms the rows before it indexes them.
  bool keeps_rows() const;
  /// The indexed rows, after any such transformation.
  Matrix points() const;

  /// Throws unless k neighbours can be found for each query.
  void check_count(const Queries& x, Index k) const;
  Neighbors nearest(const Queries& x, Index k) const;
  /// The same, into the caller's row-major memory. `distances` may be empty.
  void nearest(const Queries& x, Index k, Span<double> distances, Span<Index> rows) const;
  /// The rows at a distance of at most the radius. There is one radius, or one for each query.
  RadiusNeighbors within(const Queries& x, const Vector& radii,
                         NeighborOrder order = NeighborOrder::by_distance) const;
  /// How many rows `within` would find, without holding them.
  std::vector<Index> count_within(const DataView& x, const Vector& radii) const;

 private:
  std::shared_ptr<const NeighborIndex> index_;
};

/// Indexes rows for exact k-nearest and radius searches. Sparse rows stay sparse and are searched by
/// brute force, under the Euclidean, Manhattan or cosine metric.
class PATREC_API NearestNeighbors : public ModelKind<NearestNeighbors, Model> {
 public:
  static constexpr const char* kKind = "nearest_neighbors";

  struct PATREC_API Options {
    PATREC_OPTIONS(Options);
    PATREC_OPTION(Index, n_neighbors, 5, at_least(1));
    PATREC_OPTION(double, radius, 1, at_least(0).or_infinite());
    SearchOptions search;
    PATREC_OPTIONS_OF(search.);
  };

  NearestNeighbors() = default;
  explicit NearestNeighbors(Options options);

  void fit(const DataView& x);
  // These take an amortised time that follows the rows given, and leave copies and searches that were made
  // before as they were.
  /// Appends rows, which are numbered from `search().n_training_rows()` on. The first call may replace `fit`.
  void add(const DataView& x);
  /// Deletes the rows with these numbers. The others keep theirs.
  void remove(const std::vector<Index>& rows);

  /// With the options' `n_neighbors` and `radius`; `search()` takes any others.
  Neighbors kneighbors(const DataView& x) const;
  RadiusNeighbors radius_neighbors(const DataView& x) const;
  NeighborSearch search() const;

  const Options& options() const { return options_; }
  Traits traits() const override { return {Missing::reject, true, false}; }

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  Options options_;
  std::shared_ptr<const NeighborIndex> index_;
};

enum class Votes : std::uint8_t {
  uniform,
  distance  ///< in inverse proportion to it; if some neighbours coincide with the query, only they vote
};

/// Votes as any function of the distances. It is code, so a model that holds one has a state but
/// cannot go in a model file.
class PATREC_API VoteFunction final : public Model {
 public:
  /// Takes a line of distances for each query, nearest first, and gives a finite, non-negative vote for
  /// each. Where sample weights make some lines shorter, their last distance is repeated.
  using Evaluator = std::function<Matrix(const Matrix& distances)>;

  explicit VoteFunction(Evaluator evaluator) : evaluator_(std::move(evaluator)) {}

  const Evaluator& evaluator() const { return evaluator_; }

  const char* kind() const override { return "vote_function"; }
  std::unique_ptr<Model> clone_model() const override { return std::make_unique<VoteFunction>(*this); }
  State options_state() const override { return {}; }
  State state() const override { return std::shared_ptr<const Model>(clone_model()); }

 protected:
  State fitted_state() const override { return {}; }
  void restore_fitted(const State& /*fitted*/) override {}
  void assign(Model&& other) noexcept override { *this = static_cast<VoteFunction&&>(other); }

 private:
  Evaluator evaluator_;
};

/// The k-nearest-neighbour rule. With sample weights k counts weight. The last neighbour, and every row tied
/// with it, share the part of the vote that completes k.
///
/// `partial_fit` and `remove_class` take an amortised time that follows the rows that come or go, and give
/// the votes of a fresh fit. A k that the fit chose is chosen anew when it is next wanted, unless groups
/// chose it.
class PATREC_API KNeighborsClassifier : public ModelKind<KNeighborsClassifier, Classifier> {
 public:
  static constexpr const char* kKind = "k_neighbors_classifier";

  struct PATREC_API Options {
    PATREC_OPTIONS(Options);
    /// Empty chooses the k of least leave-one-out error, up to `max_neighbors`.
    PATREC_OPTION(std::optional<Index>, n_neighbors, 5, at_least(1).or_auto());
    PATREC_OPTION(Index, max_neighbors, 30, at_least(1).at_most(1000));
    Votes weights = Votes::uniform;
    /// Replaces `weights`. It needs a given `n_neighbors`.
    std::shared_ptr<const VoteFunction> vote_function;
    PATREC_OPTION_FORM(weights);
    SearchOptions search;
    PATREC_OPTIONS_OF(search.);
    PATREC_OPTION_CHECK();
  };

  KNeighborsClassifier() = default;
  explicit KNeighborsClassifier(Options options, DecisionOptions decision = {});

  /// Takes `n_neighbors`, `weights` and `vote_function` from these options, without a refit. Throws if
  /// k would have to be chosen anew.
  void set_voting(const Options& options);
  /// The k in use.
  Index n_neighbors() const;
  /// The error rates of k = 1, 2, ... when k was chosen, and empty otherwise.
  const Vector& leave_one_out_errors() const;
  /// Decides each training row of positive weight, without the votes of the rows identical to it.
  Decisions decide_training_rows(const DecisionRule& rule = {}) const;
  /// The same on the posteriors that `predict` follows.
  Decisions predict_training_rows() const;
  NeighborSearch search() const;

  const Options& options() const { return options_; }
  Traits traits() const override { return {Missing::reject, true, false}; }
  ScoreKind score_kind() const override { return ScoreKind::log_votes; }
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  LeaveOut leaves_out() const override;
  void score_left_out(const DataView& x, Span<const std::int32_t> classes, const Vector& weights,
                      const ScoreBlock& out) const override;

 protected:
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  void update_rows(const DataView& x, const Labels& y, const FitContext& context,
                   bool has_earlier_rows) override;
  void renumber_classes(const ClassChange& change, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  Decisions decide_left_out(const DecisionRule& rule, const calibration::Claims* claims) const;
  Index typical_k() const { return options_.n_neighbors.value_or(options_.max_neighbors); }
  void adopt(NeighborIndex index, RowClasses codes);

  Options options_;
  std::shared_ptr<const NeighborIndex> index_;
  std::shared_ptr<const RowClasses> codes_;
  std::shared_ptr<const NeighborCount> count_;  ///< null while k is given
};

/// k / (N V), where V is the volume of the smallest ball around the query that holds weight k out
/// of N. It does not integrate to 1, and cannot be sampled.
class PATREC_API KNeighborsDensity : public ModelKind<KNeighborsDensity, Density> {
 public:
  static constexpr const char* kKind = "k_neighbors_density";

  struct PATREC_API Options {
    PATREC_OPTIONS(Options);
    PATREC_OPTION(Index, n_neighbors, 5, at_least(1));
    SearchOptions search;  ///< with a Minkowski, standardised or Mahalanobis metric
    PATREC_OPTIONS_OF(search.);
    PATREC_OPTION_CHECK();
  };

  KNeighborsDensity() = default;
  explicit KNeighborsDensity(Options options);

  NeighborSearch search() const;

  const Options& options() const { return options_; }
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  LeaveOut leaves_out() const override { return LeaveOut::with_equal_rows; }
  Vector score_left_out(const DataView& x, const Vector& weights) const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  void set_index(std::shared_ptr<const NeighborIndex> index);
  double log_density(double share, double radius) const;

  Options options_;
  std::shared_ptr<const NeighborIndex> index_;
  double log_unit_volume_ = 0;
  /// Keeps the density finite where k rows coincide.
  double least_radius_ = 0;
};

}  // namespace patrec
