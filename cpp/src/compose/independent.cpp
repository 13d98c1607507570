#include "patrec/independent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/column_groups.hpp"
#include "em/family.hpp"
#include "model/described.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec {
namespace {

constexpr Index kStandInRows = 256;

bool takes_gaps(const Density& density) { return density.traits().missing == Missing::allow; }

/// In one column a gap tells a density nothing, and some can score gaps but not be fitted to them. Those
/// that count keep such rows, as they have their own rule for a column that is never observed.
bool learns_from_gaps(const IndependentPart& part) {
  return takes_gaps(*part.density) &&
         (part.density->traits().fits_unobserved_columns || part.columns.size() > 1);
}

/// The rows without a gap, or nothing if all are. `tile` holds kTileRows doubles for each column.
std::optional<std::vector<Index>> complete_rows(const DataView& x, double* tile) {
  std::optional<std::vector<Index>> complete;
  for (Index begin = 0; begin < x.rows(); begin += kTileRows) {
    const Index count = std::min(kTileRows, x.rows() - begin);
    if (pack_tile(x.slice(begin, count), nullptr, tile, Missing::allow) && !complete) {
      complete.emplace(begin);
      std::iota(complete->begin(), complete->end(), 0);
    }
    for (Index r = 0; complete && r < count; ++r) {
      Index col = 0;
      while (col < x.cols() && !std::isnan(tile[col * kTileRows + r])) ++col;
      if (col == x.cols()) complete->push_back(begin + r);
    }
  }
  return complete;
}

/// What a part is fitted to.
DataView rows_for(const IndependentPart& part, const DataView& x, bool may_have_gaps) {
  DataView rows = x.select_columns(part.columns);
  if (!may_have_gaps || learns_from_gaps(part)) return rows;
  auto complete = complete_rows(rows, Buffer<>(rows.cols() * kTileRows).data());
  return complete ? rows.select_rows(std::move(*complete)) : rows;
}

FitContext context_for(const IndependentPart& part, const FitContext& context) {
  FitContext narrowed = context.select_columns(part.columns);
  narrowed.has_missing = narrowed.has_missing && learns_from_gaps(part);
  return narrowed;
}

/// A Latin hypercube over the columns' ranges, or nothing if a column has no range.
Matrix stand_in_rows(const FitContext& context) {
  if (!context.is_measured()) return {};
  Matrix rows(kStandInRows, length(context.minimum));
  std::vector<Index> steps(kStandInRows);
  std::iota(steps.begin(), steps.end(), 0);
  Random random(0);
  for (Index col = 0; col < rows.cols(); ++col) {
    if (std::isnan(context.minimum[col])) return {};
    random.shuffle(steps);
    for (Index r = 0; r < kStandInRows; ++r) {
      rows(r, col) = std::min(context.minimum[col] + context.range(col) * steps[r] / (kStandInRows - 1),
                              context.maximum[col]);
    }
  }
  return rows;
}

/// A part without new rows still follows the context, which other rows have moved.
void refit_in_context(std::shared_ptr<const Density>& density, const FitContext& context) {
  const State earlier = density ? density->statistics() : State();
  if (earlier.is_null()) return;
  std::unique_ptr<Density> refitted = density->clone();
  refitted->fit_statistics(earlier, context, density->n_features());
  density = std::move(refitted);
}

/// `x` knows the columns' names and their numbers in the whole table; statistics come without it.
std::string describe_columns(const IndependentPart& part, const DataView* x) {
  return concat(x ? x->column_label(part.columns[0]) : concat("column ", part.columns[0]),
                part.columns.size() > 1 ? " and its group" : "");
}

}  // namespace

void IndependentOptions::check_together() const {
  require(!parts.empty(), "parts must hold at least one density with its columns");
  std::vector<Index> columns;
  for (const IndependentPart& part : parts) {
    require(part.density != nullptr && !part.columns.empty(), "each of parts needs a density and a column");
    require(!part.density->traits().is_sequential,
            "a model of sequences cannot be one of parts; put the Independent inside it");
    columns.insert(columns.end(), part.columns.begin(), part.columns.end());
  }
  std::sort(columns.begin(), columns.end());
  require(columns[0] >= 0, "parts must number columns from 0; got ", columns[0]);
  for (Index col = 0; col < length(columns); ++col) {
    require(columns[col] >= col, "column ", columns[col], " is in parts twice; the groups must not overlap");
    require(columns[col] == col, "column ", col, " is in none of parts; give it a density or drop it from X");
  }
}

State IndependentOptions::store_parts() const {
  State list = State::list();
  for (const IndependentPart& part : parts) {
    list.push(State::map().set("density", part.density->state()).set("columns", part.columns));
  }
  return list;
}

void IndependentOptions::read_parts(const State& entry) {
  for (const State& part : entry.items()) {
    parts.push_back({model_cast<Density>(restore(part["density"])), part["columns"].vector<Index>()});
  }
}

Independent::Independent(Options options) : options_(std::move(options)) { options_.validate(); }

Independent Independent::from_densities(std::vector<IndependentPart> parts) {
  Independent product(Options{std::move(parts)});
  std::vector<FittedPart> fitted;
  Index cols = 0;
  for (const IndependentPart& part : product.options_.parts) {
    fitted.push_back({part.density, true});
    cols += length(part.columns);
  }
  product.begin_fit(cols);
  product.adopt(std::move(fitted));
  return product;
}

Traits Independent::traits() const {
  Traits traits{Missing::allow, false, true};
  traits.is_normal = true;
  for (const IndependentPart& part : options_.parts) {
    Traits own = part.density->traits();
    if (own.free_columns == 0) own.free_columns = length(part.columns);
    if (own.free_columns == 1) own.free_covariances = 0;
    traits.include(own);
  }
  traits.missing = Missing::allow;
  return traits;
}

std::vector<std::shared_ptr<const Density>> Independent::part_densities() const {
  require_fitted();
  std::vector<std::shared_ptr<const Density>> densities(fitted_.size());
  for (Index p = 0; p < length(fitted_); ++p) {
    densities[p] = described(fitted_[p].density, schema(), options_.parts[p].columns);
  }
  return densities;
}

std::vector<IndependentPart> Independent::factors() const {
  std::vector<IndependentPart> parts = options_.parts;
  const Densities densities = part_densities();
  for (Index p = 0; p < length(parts); ++p) parts[p].density = densities[p];
  return parts;
}

std::vector<Index> Independent::category_counts() const {
  std::vector<Index> counts = Model::category_counts();
  for (Index p = 0; p < length(fitted_); ++p) {
    if (fitted_[p].density)
      add_category_counts(*fitted_[p].density, options_.parts[p].columns, n_features(), counts);
  }
  return counts;
}

std::vector<Index> Independent::ignored_columns() const {
  std::vector<Index> ignored;
  for (Index p = 0; p < length(fitted_); ++p) {
    if (fitted_[p].density == nullptr) continue;
    for (const Index col : fitted_[p].density->ignored_columns())
      ignored.push_back(options_.parts[p].columns[col]);
  }
  std::sort(ignored.begin(), ignored.end());
  return ignored;
}

std::optional<NormalLaw> Independent::normal_law() const {
  NormalLaw law{Vector(n_features()), Matrix(n_features(), n_features())};
  for (const auto& [density, columns] : factors()) {
    if (density == nullptr) continue;
    const std::optional<NormalLaw> own = density->normal_law();
    if (!own) return std::nullopt;
    for (Index i = 0; i < length(columns); ++i) {
      law.mean[columns[i]] = own->mean[i];
      for (Index j = 0; j < length(columns); ++j)
        law.covariance(columns[i], columns[j]) = own->covariance(i, j);
    }
  }
  return law;
}

std::optional<Index> Independent::free_parameters() const {
  Densities densities;
  for (const FittedPart& part : fitted_) densities.push_back(part.density);
  return em::free_parameters_of(densities);
}

void Independent::require_columns(Index cols) const {
  Index covered = 0;
  for (const IndependentPart& part : options_.parts) covered += length(part.columns);
  require(covered <= cols, "parts names column ", covered - 1, ", but X has ", cols, " columns");
  require(covered == cols, "column ", covered, " is in none of parts; give it a density or drop it from X");
}

void Independent::adopt(std::vector<FittedPart> fitted) {
  require_columns(n_features());
  plan_ = {};
  for (Index p = 0; p < length(fitted); ++p) {
    const Density* density = fitted[p].density.get();
    require(density != nullptr || !fitted[p].has_rows, "part ", p, " has no density");
    if (density == nullptr) continue;
    const Index cols = length(options_.parts[p].columns);
    require(density->n_features() == cols, "the density of part ", p, " must be fitted to ", cols,
            " columns");
    const ScoringPlan plan = density->scoring_plan();
    plan_.block_rows = std::max(plan_.block_rows, round_up(plan.block_rows, kTileRows));
    plan_.scratch_size = std::max({plan_.scratch_size, plan.scratch_size, cols * kTileRows});
    plan_.row_cost += plan.row_cost;
  }
  plan_.scratch_size += plan_.block_rows + n_features();
  fitted_ = std::move(fitted);
}

void Independent::conclude(std::vector<FittedPart> fitted, const FitContext& context, const DataView* x) {
  for (Index p = 0; p < length(fitted); ++p) {
    const IndependentPart& part = options_.parts[p];
    if (fitted[p].has_rows) {
      for (const Note& note : fitted[p].density->notes()) {
        add_note(note.kind, concat("the density of ", describe_columns(part, x), ": ", note.text));
      }
      continue;
    }
    const FitContext narrowed = context_for(part, context);
    const Matrix stand_in = stand_in_rows(narrowed);
    std::unique_ptr<Density> density = stand_in.empty() ? nullptr : part.density->clone();
    if (density) density->fit(stand_in, narrowed);
    add_note(Note::Kind::adjusted,
             concat("no row observes ", describe_columns(part, x),
                    density ? "; its density is spread over its range" : "; it is ignored"));
    fitted[p].density = std::move(density);
  }
  adopt(std::move(fitted));
}

void Independent::fit_rows(const DataView& x, const FitContext& context) {
  require_columns(x.cols());
  std::vector<FittedPart> fitted;
  for (const IndependentPart& part : options_.parts) {
    check_interrupt();
    const DataView rows = rows_for(part, x, context.has_missing || !context.is_measured());
    std::unique_ptr<Density> density = part.density->clone();
    if (rows.rows() > 0) density->fit(rows, context_for(part, context));
    fitted.push_back({std::move(density), rows.rows() > 0});
  }
  conclude(std::move(fitted), context, &x);
}

// Part by part, because some densities, such as mixtures, have partial_fit without statistics.
void Independent::update_rows(const DataView& x, const FitContext& context, bool has_earlier_rows) {
  require_columns(x.cols());
  std::vector<FittedPart> fitted =
      has_earlier_rows ? fitted_ : std::vector<FittedPart>(options_.parts.size());
  for (Index p = 0; p < length(fitted); ++p) {
    const IndependentPart& part = options_.parts[p];
    const DataView rows = rows_for(part, x, context.has_missing || !context.is_measured());
    if (rows.rows() == 0) {
      refit_in_context(fitted[p].density, context_for(part, context));
      continue;
    }
    std::unique_ptr<Density> density = (fitted[p].has_rows ? fitted[p].density : part.density)->clone();
    density->partial_fit(rows, context_for(part, context));
    fitted[p] = {std::move(density), true};
  }
  conclude(std::move(fitted), context, &x);
}

State Independent::accumulate(const DataView& x) const {
  require_columns(x.cols());
  State statistics = State::list();
  for (const IndependentPart& part : options_.parts) {
    const DataView rows = rows_for(part, x, true);
    statistics.push(rows.rows() > 0 ? part.density->accumulate(rows) : State());
  }
  return statistics;
}

State Independent::merge_statistics(const State& first, const State& second) const {
  const Index n_parts = length(options_.parts);
  State merged = State::list();
  for (Index p = 0; p < n_parts; ++p) {
    const State& a = first.items(n_parts)[p];
    const State& b = second.items(n_parts)[p];
    merged.push(a.is_null() ? b : b.is_null() ? a : options_.parts[p].density->merge_statistics(a, b));
  }
  return merged;
}

State Independent::statistics() const {
  State statistics = State::list();
  for (const FittedPart& part : fitted_) {
    statistics.push(part.has_rows ? part.density->statistics() : State());
    if (part.has_rows && statistics.items().back().is_null()) return {};
  }
  return statistics;
}

void Independent::finish(const State& statistics, const FitContext& context) {
  require_columns(n_features());
  std::vector<FittedPart> fitted;
  for (const State& entry : statistics.items(length(options_.parts))) {
    const IndependentPart& part = options_.parts[fitted.size()];
    std::unique_ptr<Density> density = part.density->clone();
    if (!entry.is_null()) density->fit_statistics(entry, context_for(part, context), length(part.columns));
    fitted.push_back({std::move(density), !entry.is_null()});
  }
  conclude(std::move(fitted), context, nullptr);
}

void Independent::score_block(const DataView& rows, double* out, double* scratch) const {
  double* scores = scratch;
  double* part_scratch = scratch + plan_.block_rows;
  double* room = scratch + plan_.scratch_size - n_features();
  std::fill_n(out, rows.rows(), 0.0);
  for (Index p = 0; p < length(fitted_); ++p) {
    const Density* density = fitted_[p].density.get();
    if (density == nullptr) continue;
    score_columns(rows, options_.parts[p].columns, room, [&](const DataView& cells) {
      const auto complete = takes_gaps(*density) ? std::nullopt : complete_rows(cells, part_scratch);
      if (complete && complete->empty()) return;
      const DataView scored = complete ? cells.select_rows(*complete) : cells;
      density->score_any_block(scored, scores, part_scratch);
      for (Index r = 0; r < scored.rows(); ++r) out[complete ? (*complete)[r] : r] += scores[r];
    });
  }
}

Matrix Independent::draw(Index n_samples, std::uint64_t random_state) const {
  Matrix rows = Matrix::filled({n_samples, n_features()}, kNaN);
  Random seeds(random_state);
  for (Index p = 0; p < length(fitted_); ++p) {
    if (fitted_[p].density == nullptr) continue;
    const Matrix drawn = fitted_[p].density->sample(n_samples, seeds.bits() >> 1U);
    for (Index r = 0; r < n_samples; ++r) {
      for (Index j = 0; j < drawn.cols(); ++j) rows(r, options_.parts[p].columns[j]) = drawn(r, j);
    }
  }
  return rows;
}

State Independent::fitted_state() const {
  State parts = State::list();
  for (const FittedPart& part : fitted_) {
    parts.push(State::map()
                   .set("density", part.density ? part.density->state() : State())
                   .set("has_rows", part.has_rows));
  }
  return State::map().set("parts", std::move(parts));
}

void Independent::restore_fitted(const State& fitted) {
  std::vector<FittedPart> parts;
  for (const State& part : fitted["parts"].items(length(options_.parts))) {
    parts.push_back({part.has("density") ? model_cast<Density>(restore(part["density"])) : nullptr,
                     part["has_rows"].boolean()});
  }
  adopt(std::move(parts));
}

}  // namespace patrec
