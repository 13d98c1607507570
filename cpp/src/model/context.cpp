#include "patrec/context.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/pack.hpp"
#include "model/grids.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using kernels::ColumnSummary;

struct NamedField {
  const char* name;
  Vector FitContext::* values;
};

constexpr NamedField kColumnFields[] = {{"observed_weight", &FitContext::observed_weight},
                                        {"minimum", &FitContext::minimum},
                                        {"maximum", &FitContext::maximum},
                                        {"mean", &FitContext::mean},
                                        {"variance", &FitContext::variance}};

void join(ColumnSummary& into, const ColumnSummary& from) {
  if (from.weight == 0) return;
  if (into.weight == 0) {
    into = from;
    return;
  }
  const double gap = from.mean - into.mean;
  const double share = from.weight / (into.weight + from.weight);
  into.scatter += from.scatter + gap * gap * into.weight * share;
  into.mean += gap * share;
  into.weight += from.weight;
  into.minimum = std::min(into.minimum, from.minimum);
  into.maximum = std::max(into.maximum, from.maximum);
}

ColumnSummary summary_of(const FitContext& context, Index j) {
  const double weight = context.observed_weight[j];
  return {weight, context.mean[j], context.variance[j] * weight, context.minimum[j], context.maximum[j]};
}

void set_column(FitContext& context, Index j, const ColumnSummary& summary) {
  const bool is_observed = summary.weight > 0;
  context.observed_weight[j] = summary.weight;
  context.minimum[j] = is_observed ? summary.minimum : kNaN;
  context.maximum[j] = is_observed ? summary.maximum : kNaN;
  context.mean[j] = is_observed ? summary.mean : kNaN;
  context.variance[j] = is_observed ? std::max(summary.scatter, 0.0) / summary.weight : kNaN;
}

void find_class_ranges(FitContext& context) {
  context.class_range.assign(context.class_minimum.rows(), 0);
  for (Index j = 0; j < context.class_minimum.rows(); ++j) {
    for (Index c = 0; c < context.class_minimum.cols(); ++c)
      context.class_range[j] =
          std::max(context.class_range[j], context.class_maximum(j, c) - context.class_minimum(j, c));
  }
}

struct TableSummary {
  std::vector<ColumnSummary> columns;
  bool has_missing = false;
};

TableSummary summarise_table(const DataView& x, Missing missing) {
  const Index cols = x.cols();
  WorkerScratch<> tiles((cols + 1) * kTileRows);
  WorkerScratch<ColumnSummary> tile_summaries(cols);
  return parallel_reduce(
      x.rows(), kTileRows, 8 * static_cast<double>(cols), cols * Index{sizeof(ColumnSummary)},
      [&] { return TableSummary{std::vector<ColumnSummary>(cols)}; },
      [&](TableSummary& total, Index begin, Index count, int worker) {
        const DataView rows = x.slice(begin, count);
        double* tile = tiles[worker];
        double* weights = nullptr;
        const bool has_gaps = pack_tile(rows, nullptr, tile, missing);
        if (has_gaps || x.is_weighted() || count < kTileRows) {
          weights = tile + cols * kTileRows;
          pack_weights(rows, weights);
        }
        ColumnSummary* summaries = tile_summaries[worker];
        kernels::pack().summarise(tile, cols, weights, summaries);
        for (Index j = 0; j < cols; ++j) join(total.columns[j], summaries[j]);
        total.has_missing = total.has_missing || has_gaps;
      },
      [&](TableSummary& into, const TableSummary& from) {
        for (Index j = 0; j < cols; ++j) join(into.columns[j], from.columns[j]);
        into.has_missing = into.has_missing || from.has_missing;
      });
}

}  // namespace

FitContext FitContext::describe(const DataView& x, Missing missing) {
  FitContext context;
  context.total_weight = x.total_weight();
  if (x.is_sparse()) return context;
  const TableSummary table = summarise_table(x, missing);
  context.has_missing = table.has_missing;
  for (const NamedField& field : kColumnFields) (context.*field.values).resize(x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    if (!std::isfinite(table.columns[j].scatter)) {
      fail(x.column_label(j), " of X is spread too widely for its variance to be a float64; rescale it");
    }
    set_column(context, j, table.columns[j]);
  }
  context.grids = grids_of(x);
  return context;
}

void FitContext::merge(const FitContext& other) {
  if (class_minimum.shape() != other.class_minimum.shape()) class_minimum = class_maximum = {};
  for (Index i = 0; i < class_minimum.size(); ++i) {
    class_minimum[i] = std::min(class_minimum[i], other.class_minimum[i]);
    class_maximum[i] = std::max(class_maximum[i], other.class_maximum[i]);
  }
  find_class_ranges(*this);
  grids = joined_grids(std::move(grids), other.grids);
  merge_class_rows(other);
  if (classes.size() != other.classes.size()) classes.clear();
  for (Index c = 0; c < length(classes); ++c) {
    if (!classes[c].is_measured()) {
      const double unmeasured_weight = classes[c].total_weight;
      classes[c] = other.classes[c];
      classes[c].total_weight += unmeasured_weight;
    } else if (other.classes[c].is_measured()) {
      classes[c].merge(other.classes[c]);
      classes[c].keep_only_moments();
    }
  }
  total_weight += other.total_weight;
  has_missing = has_missing || other.has_missing;
  if (!is_measured() || !other.is_measured()) {
    for (const NamedField& field : kColumnFields) (this->*field.values).clear();
    return;
  }
  require(mean.size() == other.mean.size(), "cannot merge rows of ", mean.size(), " and of ",
          other.mean.size(), " columns");
  for (Index j = 0; j < length(mean); ++j) {
    ColumnSummary summary = summary_of(*this, j);
    join(summary, summary_of(other, j));
    set_column(*this, j, summary);
  }
}

void FitContext::measure_classes(const DataView& x, Span<const std::int32_t> classes, Index n_classes) {
  const Index strip_width = std::clamp<Index>(ceil_div(x.cols(), 2), 16, 512);
  class_minimum = Matrix::filled({x.cols(), n_classes}, kInfinity);
  class_maximum = Matrix::filled({x.cols(), n_classes}, -kInfinity);
  parallel_blocks(x.cols(), strip_width, 4.0 * static_cast<double>(x.rows()),
                  [&](Index first, Index count, int) {
                    std::vector<Index> columns(count);
                    for (Index j = 0; j < count; ++j) columns[j] = first + j;
                    const DataView strip = x.select_columns(columns);
                    const Buffer<> tile(count * kTileRows);
                    Matrix least = Matrix::filled({n_classes, count}, kInfinity);
                    Matrix greatest = Matrix::filled({n_classes, count}, -kInfinity);
                    for (Index begin = 0; begin < x.rows(); begin += kTileRows) {
                      const Index rows = std::min(kTileRows, x.rows() - begin);
                      pack_rows(strip.slice(begin, rows), nullptr, tile.data(), count, Missing::allow);
                      for (Index r = 0; r < rows; ++r) {
                        const double* row = tile.data() + r * count;
                        double* low = least.row(classes[begin + r]);
                        double* high = greatest.row(classes[begin + r]);
                        for (Index j = 0; j < count; ++j) {
                          const double value = row[j];
                          low[j] = value < low[j] ? value : low[j];
                          high[j] = value > high[j] ? value : high[j];
                        }
                      }
                      if (begin % (256 * kTileRows) == 0) check_interrupt();
                    }
                    for (Index c = 0; c < n_classes; ++c) {
                      for (Index j = 0; j < count; ++j) {
                        class_minimum(first + j, c) = least(c, j);
                        class_maximum(first + j, c) = greatest(c, j);
                      }
                    }
                  });
  find_class_ranges(*this);
}

void FitContext::renumber_classes(Span<const std::int32_t> sources, double share) {
  total_weight *= share;
  for (double& weight : observed_weight) weight *= share;
  const auto renumber = [&](auto& entries) {
    const auto before = entries;
    entries.assign(before.empty() ? 0 : sources.size(), {});
    for (Index c = 0; c < length(entries); ++c) {
      if (sources[c] >= 0) entries[c] = before.at(sources[c]);
    }
  };
  renumber(class_rows);
  renumber(censuses);
  renumber(classes);
  if (class_minimum.empty()) return;
  Matrix least = Matrix::filled({class_minimum.rows(), sources.size()}, kInfinity);
  Matrix greatest = Matrix::filled(least.shape(), -kInfinity);
  for (Index j = 0; j < least.rows(); ++j) {
    for (Index c = 0; c < sources.size(); ++c) {
      if (sources[c] < 0) continue;
      least(j, c) = class_minimum(j, sources[c]);
      greatest(j, c) = class_maximum(j, sources[c]);
    }
    const double lowest = *std::min_element(least.row(j), least.row(j + 1));
    if (lowest == kInfinity) continue;
    minimum[j] = lowest;
    maximum[j] = *std::max_element(greatest.row(j), greatest.row(j + 1));
  }
  class_minimum = std::move(least);
  class_maximum = std::move(greatest);
  find_class_ranges(*this);
}

FitContext FitContext::for_class(Index class_number) const {
  FitContext own{total_weight, has_missing, observed_weight, minimum, maximum, mean, variance,
                 {},           {},          class_range,     grids};
  if (lent_variance.empty()) return own;
  own.class_rows = {class_rows.at(class_number)};
  own.classes = {classes.at(class_number)};
  own.lent_variance = lent_variance;
  return own;
}

FitContext FitContext::select_columns(const std::vector<Index>& columns) const {
  FitContext selected;
  selected.total_weight = total_weight;
  selected.has_missing = has_missing;
  for (Index i = 0; !grids.empty() && i < length(columns); ++i)
    selected.grids.push_back(grids.at(columns[i]));
  if (!is_measured()) return selected;
  for (const NamedField& field : kColumnFields) {
    for (const Index j : columns) (selected.*field.values).push_back((this->*field.values).at(j));
  }
  for (Index i = 0; !class_range.empty() && i < length(columns); ++i)
    selected.class_range.push_back(class_range[columns[i]]);
  if (lent_variance.empty()) return selected;
  for (const Index j : columns) selected.lent_variance.push_back(lent_variance[j]);
  selected.class_rows = class_rows;
  for (const FitContext& own : classes) selected.classes.push_back(own.select_columns(columns));
  return selected;
}

State FitContext::state() const {
  State state;
  state.set("total_weight", total_weight).set("has_missing", has_missing);
  if (!grids.empty()) state.set("grids", grids_state(grids));
  if (!class_rows.empty()) state.set("class_rows", class_rows);
  if (!classes.empty()) {
    State list = State::list();
    for (const FitContext& own : classes) list.push(own.state());
    state.set("classes", std::move(list));
  }
  if (!is_measured()) return state;
  for (const NamedField& field : kColumnFields) state.set(field.name, this->*field.values);
  if (!class_minimum.empty()) state.set("class_minimum", class_minimum).set("class_maximum", class_maximum);
  return state;
}

FitContext FitContext::from_state(const State& state, Index cols) {
  FitContext context;
  context.total_weight = state["total_weight"].real();
  context.has_missing = state["has_missing"].boolean();
  if (state.has("grids")) context.grids = grids_from_state(state["grids"], cols);
  state.read("class_rows", context.class_rows);
  for (const double rows : context.class_rows)
    require(rows >= 0 && rows < kInfinity, "class_rows must be finite, and not negative");
  for (Index c = 0; state.has("classes") && c < length(context.class_rows); ++c)
    context.classes.push_back(from_state(state["classes"].items(length(context.class_rows))[c], cols));
  for (const FitContext& own : context.classes) {
    require(own.total_weight < kInfinity &&
                (own.total_weight > 0 || (own.total_weight == 0 && !own.is_measured())),
            "the total_weight of a class must be finite, and positive if it has rows");
  }
  if (!state.has("mean")) return context;
  for (const NamedField& field : kColumnFields) context.*field.values = state[field.name].vector(cols);
  if (!state.has("class_minimum")) return context;
  context.class_minimum = state["class_minimum"].array({cols, kAnySize});
  context.class_maximum = state["class_maximum"].array(context.class_minimum.shape());
  find_class_ranges(context);
  return context;
}

}  // namespace patrec
