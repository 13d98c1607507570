#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patrec/context.hpp"
#include "patrec/options.hpp"
#include "patrec/schema.hpp"
#include "patrec/state.hpp"

namespace patrec {

class RowMap;

/// Something that a fit did or noticed, which its user should be able to find out.
struct Note {
  enum class Kind : std::uint8_t {
    adjusted,       ///< degenerate data was regularised or ignored
    not_converged,  ///< a solver stopped at its limit
    suspect_data    ///< the input looks like a mistake
  };
  Kind kind = Kind::adjusted;
  std::string text;
};

/// What a model, with its present options, accepts and needs.
struct Traits {
  Missing missing = Missing::reject;
  bool sparse = false;
  /// False saves a pass over the data, and leaves the check for NaN and infinity to the fit.
  bool needs_context = true;
  /// False for code, such as a user's callback, that must be fitted on the calling thread.
  bool fits_on_any_thread = true;
  /// For a density: whether it has its own rule for a column that no row observes.
  bool fits_unobserved_columns = false;
  /// For a density: whether it says nothing about one column alone.
  bool needs_many_columns = false;
  /// Whether its densities are all normal, and so rule out no value.
  bool is_normal = false;
  /// For a classifier: whether it has `without_rows`.
  bool subtracts_rows = false;
  /// For a classifier: whether column j is about training row j, so that a sample of rows is one of columns
  /// too.
  bool columns_are_rows = false;
  /// Whether a classifier's context must tell how far a class reaches in each column.
  bool needs_class_ranges = false;
  /// For a user's own code, which is handed gaps without a promise to take them.
  bool may_refuse_gaps = false;
  /// Whether a fit that needs no other context needs the columns' steps.
  bool needs_steps = false;
  /// Whether a row depends on the earlier rows of its group.
  bool is_sequential = false;
  /// For a generative classifier: whether it has no `class_density` over its own columns.
  bool hides_class_densities = false;
  /// The full covariances that a class's rows must give, with nothing else to hold them.
  Index free_covariances = 0;
  /// The columns of the widest of those, or 0 if it has them all.
  Index free_columns = 0;

  /// Becomes the traits of a model that also has this part.
  void include(const Traits& part) {
    if (part.missing == Missing::reject) missing = Missing::reject;
    sparse = sparse && part.sparse;
    needs_context = needs_context || part.needs_context;
    fits_on_any_thread = fits_on_any_thread && part.fits_on_any_thread;
    may_refuse_gaps = may_refuse_gaps || part.may_refuse_gaps;
    is_normal = is_normal && part.is_normal;
    needs_steps = needs_steps || part.needs_steps;
    is_sequential = is_sequential || part.is_sequential;
    needs_class_ranges = needs_class_ranges || part.needs_class_ranges;
    if (part.free_covariances == 0) return;
    if (free_covariances == 0 || part.free_columns == 0 ||
        (free_columns > 0 && part.free_columns > free_columns))
      free_columns = part.free_columns;
    if (part.free_covariances > free_covariances) free_covariances = part.free_covariances;
  }
};

/// How a model serves as a step of a Pipeline.
struct StepTraits {
  enum class Source : std::uint8_t { nothing, rows, labels };
  Source learns_from = Source::rows;
  /// Whether each output is a function of its own column, and a gap stays one.
  bool works_by_column = false;
};

/// How a fitted model can score a training row as if it had not seen it, without a refit.
enum class LeaveOut : std::uint8_t {
  never,
  approximately,  ///< well enough where rows are many
  exactly,
  with_equal_rows  ///< exactly, but it leaves out every row that equals it too
};

/// A column that a fit left out, and the one value that it had.
struct ConstantColumn {
  Index column = 0;
  double value = 0;
};

/// How a fitted model wants to be given rows to score.
struct ScoringPlan {
  /// kTileRows: blocks come from many threads at once. More: batches of up to this many rows come
  /// from one thread, and the model runs its own parallel loop.
  Index block_rows = kTileRows;
  Index scratch_size = 0;  ///< doubles of 64-byte aligned scratch for one call
  double row_cost = 1;     ///< rough arithmetic operations a row; small jobs stay on one thread
};

/// Anything that can be fitted and stored. Const methods may be called from many threads at once.
/// A fit that throws leaves the model as it was.
class PATREC_API Model {
 public:
  virtual ~Model();

  /// The name under which the model is stored.
  virtual const char* kind() const = 0;
  virtual std::unique_ptr<Model> clone_model() const = 0;
  virtual Traits traits() const { return {}; }

  bool is_fitted() const { return n_features_ > 0; }
  Index n_features() const { return n_features_; }
  const std::vector<Note>& notes() const { return notes_; }
  const Schema& schema() const { return schema_; }
  /// Names the columns, and optionally their categories, before or after fitting.
  void set_columns(std::vector<std::string> names, std::vector<Categories> categories = {});
  template <class Values>
  void set_columns(std::vector<std::string> names, const std::vector<Values>& categories) {
    set_columns(std::move(names), std::vector<Categories>(categories.begin(), categories.end()));
  }

  /// For each column of a fitted model the number of its categories, or 0; empty if none has any.
  virtual std::vector<Index> category_counts() const;

  // A step of a Pipeline has these three. Other models have no traits as one.
  virtual std::optional<StepTraits> step_traits() const { return {}; }
  virtual void fit_as_step(const DataView& /*x*/, const Labels& /*y*/) {}
  virtual std::shared_ptr<const RowMap> row_map() const { return nullptr; }

  virtual State options_state() const = 0;
  /// The whole model, fitted or not: `restore` makes an equal one from it.
  virtual State state() const;

 protected:
  Model();
  Model(const Model& other);
  Model(Model&& other) noexcept;
  Model& operator=(const Model& other);
  Model& operator=(Model&& other) noexcept;

  virtual State fitted_state() const = 0;
  /// The state may come from a damaged file: check every shape and index against n_features().
  virtual void restore_fitted(const State& fitted) = 0;
  /// Reads what `state` wrote, other than the kind and options.
  virtual void restore_state(const State& state);
  /// Reads what can be checked only against the fitted model.
  virtual void restore_derived(const State& /*state*/) {}
  virtual void assign(Model&& other) noexcept = 0;

  /// Applies `change` to a copy, which replaces `self` only if nothing was thrown.
  template <class Self, class Change>
  static void atomically(Self& self, Change&& change) {
    Model& target = self;
    const std::unique_ptr<Model> draft = target.clone_model();
    change(static_cast<Self&>(*draft));
    target.assign(std::move(*draft));
  }

  /// Checks training rows, and returns them with column names and without those of weight zero.
  DataView training_rows(const DataView& x) const;
  /// Checks that the model is fitted and `x` has its columns; returns it with column names.
  DataView query_rows(const DataView& x) const;
  /// The context that the traits ask for.
  FitContext context_of(const DataView& x) const;
  void require_fitted() const;
  /// Sets the column count, which marks the model as fitted, and forgets earlier notes.
  void begin_fit(Index n_features);
  void add_note(Note::Kind kind, std::string text);
  void set_labels(std::vector<Value> labels) { schema_.labels = std::move(labels); }
  /// For a model that is built column by column, not fitted.
  void add_column(std::string name, Categories categories) {
    schema_.columns.push_back(std::move(name));
    schema_.categories.push_back(std::move(categories));
    ++n_features_;
  }

 private:
  friend PATREC_API std::unique_ptr<Model> restore(const State& state);

  Index n_features_ = 0;
  Schema schema_;
  std::vector<Note> notes_;
};

/// Makes a model of any kind from its state. `{kind, options}` alone gives an unfitted one.
PATREC_API std::unique_ptr<Model> restore(const State& state);

/// Takes ownership of `model` as a T, or throws if it is something else.
template <class T>
std::unique_ptr<T> model_cast(std::unique_ptr<Model> model) {
  if (dynamic_cast<T*>(model.get()) == nullptr) {
    throw InvalidArgument(std::string("a model of kind '") + model->kind() + "' cannot serve here");
  }
  return std::unique_ptr<T>(static_cast<T*>(model.release()));
}

/// Supplies naming and copying. `Derived` has `kKind`, a type `Options` with `state()` and
/// `from_state()` (see options.hpp), a constructor from it, and `options()`.
template <class Derived, class Base>
class PATREC_TEMPLATE_API ModelKind : public Base {
 public:
  using Base::Base;

  const char* kind() const override { return Derived::kKind; }
  std::unique_ptr<Model> clone_model() const override { return std::make_unique<Derived>(self()); }
  State options_state() const override { return self().options().state(); }

 protected:
  void assign(Model&& other) noexcept override {
    static_cast<Derived&>(*this) = static_cast<Derived&&>(other);
  }

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace patrec
