#include "common.hpp"
#include "patrec/auto_classifier.hpp"
#include "patrec/rank_transformer.hpp"

namespace patrec::bindings {

void bind_automatic(py::module_& module) {
  ModelClass<AutoClassifier, Classifier>(module, "AutoClassifier")
      .def("members", [](const AutoClassifier& self) {
        State list = State::list();
        for (const AutoMember& member : self.members())
          list.push(State()
                        .set("name", member.name)
                        .set("weight", member.weight)
                        .set("held_out_loss", member.held_out_loss));
        return list;
      });
  ModelClass<RankTransformer, Model>(module, "RankTransformer")
      .def("fit", &RankTransformer::fit, WithoutGil())
      .def("transform", &RankTransformer::transform, WithoutGil())
      .def("inverse_transform", &RankTransformer::inverse_transform, WithoutGil());
}

}  // namespace patrec::bindings
