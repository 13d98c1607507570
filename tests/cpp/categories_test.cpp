#include "patrec/categories.hpp"

#include "patrec/naive_bayes.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

const std::string kComposed = "caf\xc3\xa9";
const std::string kDecomposed = "cafe\xcc\x81";

}  // namespace

TEST(text_is_trimmed_and_composed) {
  CHECK(tidied(" \t" + kDecomposed + "\xc2\xa0\r\n") == kComposed);
  CHECK(tidied("two  words") == "two  words" && tidied("  ").empty());
  // Unicode's own examples: marks in either order, and a Hangul syllable from its letters.
  CHECK(tidied("s\xcc\x87\xcc\xa3") == "\xe1\xb9\xa9" && tidied("s\xcc\xa3\xcc\x87") == "\xe1\xb9\xa9");
  CHECK(tidied("\xe1\x84\x80\xe1\x85\xa1") == "\xea\xb0\x80");
}

TEST(a_category_is_found_whichever_side_is_untidy) {
  for (const std::string& stored : {kComposed, kDecomposed, kComposed + " "}) {
    const Categories shops{std::string("bar"), stored};
    for (const std::string& asked : {kComposed, kDecomposed, kDecomposed + " "})
      CHECK(shops.find(asked) == 1);
    CHECK(!shops.find(std::string("cafe")) && !shops.find(std::string("Bar")));
  }
}

TEST(a_number_is_found_by_its_meaning_unless_it_is_padded_otherwise) {
  const Categories codes{std::string("250.10"), std::int64_t{1}};
  CHECK(codes.find(1.0) == 1 && codes.find(std::string("1.0")) == 1 && codes.find(true) == 1);
  CHECK(codes.find(250.1) == 0 && !codes.find(std::string("250.1")));
}

TEST(an_untidy_category_gives_the_posterior_of_the_tidy_one) {
  NaiveBayes model;
  model.set_columns({"shop"}, {{std::string("bar"), kComposed}});
  Matrix x(18, 1);
  std::vector<int> y(18);
  for (Index r = 9; r < 18; ++r) x(r, 0) = y[r] = 1;
  model.fit(x, y);
  const auto posterior = [&](const std::string& shop) {
    return model.predict_proba(Matrix{{model.schema().code_of(0, shop)}})(0, 1);
  };
  // Laplace's rule: (9 + 1) / 11 against (0 + 1) / 11.
  for (const std::string& shop : {kComposed, kComposed + " ", kDecomposed})
    CHECK_NEAR(posterior(shop), 10.0 / 11, 1e-12);
  CHECK_NEAR(posterior("inn"), 0.5, 1e-12);
  CHECK(is_unseen_category(model.schema().code_of(0, std::string("inn"))));
}
