#include "options/table.hpp"

#include <set>

#include "options/saved_options.hpp"
#include "support/files.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;

/// Each option that the program has a flag for is away from its default.
TrainOptions unusual_options() {
  return {.loss = Loss::huber,
          .epsilon = 0.1 + 0.2,
          .penalty = Penalty::elasticnet,
          .alpha = 1e-300,
          .l1_ratio = 1,
          .balance_classes = true,
          .class_weights = {{"a=b", 2.5}},
          .batch_size = full_batch,
          .sampling = Sampling::sequential,
          .epochs = 3,
          .steps = most_visits,
          .lr = 2,
          .schedule = Schedule::cosine,
          .power_t = 0,
          .momentum = 0.5,
          .nesterov = true,
          .average = true,
          .tol = 0,
          .patience = 1,
          .validation_fraction = 0.25,
          .scale = Scale::none,
          .init = Init::ones,
          .intercept = false,
          .device = "cuda:1",
          .kernel = Kernel::scan,
          .precision = Precision::f64,
          .seed = ~std::uint64_t{0},
          .threads = 3,
          .memory = 123456789,
          .checkpoint = "a b",
          .resume = "c",
          .optimizer = Optimizer::adam,
          .beta1 = 0,
          .beta2 = 0.5,
          .warmup = 12,
          .decay_at = {0.25, 0.3},
          .decay = 0.5,
          .grow_batch = true};
}

TEST(OptionTable, ValuesComeBackFromWordsAndFromJson) {
  for (const TrainOptions& options : {unusual_options(), TrainOptions()}) {
    for (const Option<TrainOptions>& option : train_option_table()) {
      TrainOptions from_words;
      TrainOptions from_json;
      const Json value = option.field.get(options);
      option.field.set(from_json, Json::parse(value.dump()), option.name);
      EXPECT_EQ(option.field.get(from_json), value) << option.name;
      if (!option.is_given(options)) continue;
      for (const std::string& word : option.field.words(options))
        option.field.parse(from_words, word, option.name);
      EXPECT_EQ(option.field.get(from_words), value) << option.name;
    }
  }
}

TEST(OptionTable, NoTwoRowsShareANameOrAMember) {
  std::set<std::string> names;
  for (const Option<TrainOptions>& option : train_option_table()) {
    EXPECT_TRUE(names.insert(option.name).second) << option.name;
    TrainOptions changed;
    option.field.set(changed, option.field.get(unusual_options()), option.name);
    for (const Option<TrainOptions>& other : train_option_table())
      EXPECT_TRUE(&other == &option || !other.is_given(changed))
          << option.name << ", " << other.name;
  }
}

TEST(OptionTable, AnErrorCarriesItsOption) {
  try {
    check_options({.momentum = 1});
    ADD_FAILURE() << "nothing was thrown";
  } catch (const OptionError& error) {
    EXPECT_EQ(error.option(), "momentum");
    EXPECT_EQ(error.complaint(), "must be at least 0 and below 1, not 1");
    EXPECT_STREQ(error.what(), "--momentum must be at least 0 and below 1, not 1");
  }
}

TEST(SavedOptions, OneThatAFileLacksHasItsDefault) {
  const Json usual = describe_options({});
  const Json unusual = describe_options(unusual_options());
  for (const auto& item : usual.items()) {
    Json saved = usual;
    saved.erase(item.key());
    EXPECT_NO_THROW(require_same_options(saved, usual, "old.json")) << item.key();
    Json given = usual;
    given[item.key()] = unusual[item.key()];
    if (given == usual) continue;
    EXPECT_THAT(message_of<InputError>([&] { require_same_options(saved, given, "old.json"); }),
                HasSubstr("--" + item.key() + " was"));
  }
}

TEST(SavedOptions, OneFromALaterReleaseIsRefused) {
  Json saved = describe_options({});
  saved["not-yet-thought-of"] = 1;
  EXPECT_THAT(
      message_of<InputError>([&] { require_same_options(saved, describe_options({}), "f"); }),
      HasSubstr("--not-yet-thought-of, which this descend lacks"));
}

}  // namespace
}  // namespace descend::test
