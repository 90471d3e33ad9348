// Models and checkpoints.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class SavedFiles : public testing::Test {
 protected:
  /// Leaves a checkpoint after two of four epochs, and returns the options that resume it.
  TrainOptions interrupted(TrainOptions options = {}) {
    options.epochs = 4;
    options.history = true;
    options.checkpoint = folder_ / "run.json";
    EXPECT_THROW(train(table_.dataset(), options, stop_after(2)), Interrupted);
    options.resume = std::exchange(options.checkpoint, {});
    return options;
  }

  static std::string refusal(const Table& table, const TrainOptions& options) {
    return message_of<InputError>([&] { train(table.dataset(), options); });
  }

  ScratchFolder folder_;
  Table table_ = linear_table(50, 3);
};

TEST_F(SavedFiles, AModelComesBackWhole) {
  const auto data = folder_.write("data.csv", "a,kind,w,y\n1,p,1,x\n,q,2,y\n3,p,1,z\n4,q,1,x\n");
  for (const Dataset& dataset :
       {table_.dataset(), read_dataset(data, {.target = "y", .weight = "w"})}) {
    const Model model = train(dataset, {.epochs = 3}).model;
    model.save(folder_ / "model.json");
    EXPECT_EQ(Model::load(folder_ / "model.json"), model);
  }
}

TEST_F(SavedFiles, EveryTruncationAndEveryChangedDigitIsRefusedByName) {
  const std::string text = train(table_.dataset()).model.to_text();
  const Model model = Model::from_text(text);
  for (std::size_t at = 0; at + 2 < text.size(); ++at) {
    EXPECT_THAT(message_of<InputError>([&] { Model::from_text(text.substr(0, at), "m.json"); }),
                HasSubstr("m.json"));
    if (std::isdigit(text[at]) == 0) continue;
    std::string altered = text;
    altered[at] = text[at] == '1' ? '7' : '1';
    try {
      EXPECT_EQ(Model::from_text(altered, "m.json"), model)
          << "only a digit past a double's last may change";
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("m.json"));
    }
  }
}

TEST_F(SavedFiles, OtherKindsAndLaterVersionsAreRefused) {
  const auto refused = [](const std::string& text) {
    return message_of<InputError>([&] { Model::from_text(text); });
  };
  EXPECT_THAT(refused(R"({"format": "descend model", "version": 99})"), HasSubstr("Upgrade"));
  EXPECT_THAT(refused(read_file(interrupted().resume)), HasSubstr("is not a descend model"));
  EXPECT_THAT(refused(R"({"format": "descend model", "version": 1, "coef": )" +
                      std::string(100000, '[') + std::string(100000, ']') + "}"),
              HasSubstr("is not a descend model"));
}

TEST_F(SavedFiles, ADamagedCheckpointIsRefusedByName) {
  const TrainOptions options = interrupted();
  std::string text = read_file(options.resume);
  write_file(options.resume, text.substr(0, text.size() / 2));
  EXPECT_THAT(refusal(table_, options), AllOf(HasSubstr("run.json"), HasSubstr("cut short")));
  write_file(options.resume, text.replace(text.find("\"stalls\": 0"), 11, "\"stalls\": 1"));
  EXPECT_THAT(refusal(table_, options), AllOf(HasSubstr("run.json"), HasSubstr("altered")));
}

TEST_F(SavedFiles, ACheckpointRefusesOtherDataAndOptions) {
  TrainOptions options = interrupted();
  EXPECT_THAT(refusal(linear_table(50, 4), options), HasSubstr("3 features, but this data has 4"));
  Table changed = table_;
  std::swap(changed.at(3, 0), changed.at(4, 0));
  EXPECT_THAT(refusal(changed, options), HasSubstr("values differ"));
  options.epochs = 5;
  EXPECT_THAT(refusal(table_, options), HasSubstr("--epochs was 4, and is now 5"));
  options.epochs = 4;
  options.lr = 0.5;
  EXPECT_THAT(refusal(table_, options), HasSubstr("--lr was not given, and is now 0.5"));
}

TEST_F(SavedFiles, TwoEpochsAndTwoMoreEqualFourUnderAnOpenEndedSchedule) {
  TrainOptions options{.penalty = Penalty::l1,
                       .alpha = 0.01,
                       .batch_size = 4,
                       .epochs = 4,
                       .schedule = Schedule::invscaling,
                       .average = true};
  const Model unbroken = train(table_.dataset(), options).model;
  options.epochs = 2;
  options.checkpoint = folder_ / "run.json";
  train(table_.dataset(), options);
  options.epochs = 4;
  options.resume = options.checkpoint;
  EXPECT_EQ(train(table_.dataset(), options).model, unbroken);
  options.epochs = 3;
  EXPECT_THAT(refusal(table_, options), HasSubstr("already taken"));
}

TEST_F(SavedFiles, AStreamedRunKeepsItsOrderUnderAnotherMemoryLimit) {
  table_ = linear_table(9000, 30);
  TrainOptions options = interrupted({.memory = 1 << 20});
  options.memory.reset();
  const Fit resumed = train(table_.dataset(), options);
  EXPECT_GT(resumed.choices.block_rows, 0);
  EXPECT_EQ(resumed.model, train(table_.dataset(), {.epochs = 4, .memory = 1 << 20}).model);
}

TEST_F(SavedFiles, LabelsThatLookLikeFormulasStayText) {
  const auto data = folder_.write("data.csv", "x,y\n-1,=1+1\n1,\"a,\"\"b\"\n");
  train(read_dataset(data, {.target = "y"})).model.predict_file(data, folder_ / "out.csv");
  EXPECT_EQ(read_file(folder_ / "out.csv"), "prediction\n'=1+1\n\"a,\"\"b\"\n");
}

// Files of each released format version. They are never rewritten.

TEST(ReleasedFormats, AModelOfVersion1Predicts) {
  const Model model = Model::load(source_file("tests/fixtures/model_v1.json"));
  EXPECT_THAT(model.classes, testing::ElementsAre("high", "low", "middle"));
  EXPECT_THAT(model.schema.feature_names(),
              testing::ElementsAre("size", "colour=blue", "colour=red"));
  const Scores scores = model.evaluate_file(source_file("tests/fixtures/sample.csv"));
  EXPECT_EQ(scores.accuracy, 1);
  EXPECT_NEAR(scores.log_loss.value(), 0.004184252698487043, 1e-12);
}

TEST(ReleasedFormats, ModelsOfVersion2KeepTheirStatistics) {
  const Model table = Model::load(source_file("tests/fixtures/model_v2.json"));
  EXPECT_EQ(table.evaluate_file(source_file("tests/fixtures/sample.csv")).accuracy, 1);
  EXPECT_EQ(table.seen.rows, 6);
  EXPECT_THAT(table.seen.features, testing::ElementsAre(0, 1, 2));
  EXPECT_THAT(table.schema.missing, testing::ElementsAre("unknown"));
  EXPECT_TRUE(table.schema.columns.at(1).as_written);

  const Model wide = Model::load(source_file("tests/fixtures/model_v2_wide.json"));
  ASSERT_EQ(wide.coef.size(), 100'000);
  EXPECT_NEAR(wide.coef[6], 2, 1e-4);
  EXPECT_NEAR(wide.coef[99'999], -1, 1e-4);
  EXPECT_THAT(wide.seen.features, testing::ElementsAre(6, 99'999));
}

// Format 1 split rows whatever their class, and kept a weight for features that never occur.
TEST(ReleasedFormats, ACheckpointOfVersion1KeepsItsSplitAndItsWidth) {
  const Fit fit = train(read_dataset(source_file("tests/fixtures/wide.svm")),
                        {.epochs = 6,
                         .validation_fraction = 0.25,
                         .resume = source_file("tests/fixtures/checkpoint_v1_wide.json")});
  EXPECT_TRUE(is_close({fit.model.coef.front(), fit.model.coef.back(), fit.model.intercept[0]},
                       {1.0231695, -0.32081307, -1.8068458}, 1e-5));
}

TEST(ReleasedFormats, ACheckpointOfVersion1Resumes) {
  const Dataset data = read_dataset(source_file("tests/fixtures/sample.csv"),
                                    {.target = "price", .ignore = {"grade"}});
  const Fit fit = train(data, {.batch_size = 2,
                               .epochs = 6,
                               .schedule = Schedule::invscaling,
                               .momentum = 0.5,
                               .average = true,
                               .resume = source_file("tests/fixtures/checkpoint_v1.json")});
  EXPECT_TRUE(
      is_close(weights_of(fit.model), {4.6960659, -0.32783613, 0.32783613, 5.9778786}, 1e-5));
}

TEST(ReleasedFormats, ACheckpointOfVersion1WithDefaultOptionsResumes) {
  const Fit fit = train(read_dataset(source_file("data/diabetes_raw.csv"), {.target = "target"}),
                        {.resume = source_file("tests/fixtures/checkpoint_v1_defaults.json")});
  EXPECT_TRUE(fit.choices.whitened);
  EXPECT_FALSE(fit.choices.finish);
  ASSERT_EQ(fit.history.size(), 3);
  EXPECT_EQ(fit.history.back().step, 42);
  EXPECT_TRUE(is_close(weights_of(fit.model),
                       {-0.036360978, -22.859245, 5.603008, 1.116795, -1.0900751, 0.74652114,
                        0.3721178, 6.5339894, 68.485164, 0.28011123, -334.57597},
                       1e-5));
}

TEST(ReleasedFormats, ACheckpointOfVersion2ResumesInAnOpeningStage) {
  const Fit fit =
      train(read_dataset(source_file("tests/fixtures/far_targets.csv"), {.target = "y"}),
            {.loss = Loss::huber,
             .epochs = 3,
             .momentum = 0.5,
             .resume = source_file("tests/fixtures/checkpoint_v2.json")});
  EXPECT_EQ(fit.stages.size(), 6);
  EXPECT_TRUE(is_close(weights_of(fit.model), {-99.554514, 52.097732, -7.4138132}, 1e-5));
}

TEST(ReleasedFormats, CheckpointsOfVersions3And4ResumeInTheFinish) {
  for (const auto& [file, step] :
       {std::pair{"checkpoint_v3.json", 12}, {"checkpoint_v4.json", 20}}) {
    std::vector<std::int64_t> steps_seen;
    const Fit fit = train(read_dataset(source_file("tests/fixtures/ill_conditioned.csv"),
                                       {.target = "label", .ignore = {"weight", "y", "band"}}),
                          {.loss = Loss::hinge, .resume = source_file("tests/fixtures") / file},
                          [&](const Progress& progress) {
                            steps_seen.push_back(progress.done);
                            return true;
                          });
    EXPECT_EQ(steps_seen.at(0), step);
    EXPECT_EQ(fit.stop_reason, "converged");
    EXPECT_NEAR(fit.model.coef[0], -0.35824, 1e-3);
    EXPECT_NEAR(fit.model.coef[2], 0.55908, 1e-3);
  }
}

TEST(ReleasedFormats, ACheckpointOfVersion5ResumesInTheSearch) {
  const Dataset data = read_dataset(source_file("tests/fixtures/ill_conditioned.csv"),
                                    {.target = "label", .ignore = {"weight", "y", "band"}});
  TrainOptions options{.loss = Loss::hinge,
                       .resume = source_file("tests/fixtures/checkpoint_v5.json")};
  std::optional<std::int64_t> first_step;
  const Fit fit = train(data, options, [&](const Progress& progress) {
    first_step = first_step.value_or(progress.done);
    return true;
  });
  EXPECT_GE(first_step.value(), 3);
  EXPECT_LT(fit.choices.alpha, 1e-6);
  EXPECT_NEAR(fit.train.value().accuracy.value(), 0.8875, 0.005);
  options.finish = FinishMode::off;
  EXPECT_THROW(train(data, options), InputError);
}

TEST(ReleasedFormats, TheLibraryReadsACheckpointsTableByItsRules) {
  const Dataset data = read_dataset(source_file("tests/fixtures/codes.csv"), {.target = "y"});
  const Fit fit =
      train(data, {.epochs = 3, .resume = source_file("tests/fixtures/checkpoint_v1_codes.json")});
  EXPECT_THAT(fit.model.schema.feature_names(),
              testing::ElementsAre("rownames", "month", "colour=Red", "colour=red"));
}

TEST(ReleasedFormats, OnlineLearnersOfVersions1And2GoOnWithEverySlot) {
  for (const std::string file : {"online_learner_v1_all_slots.json", "online_learner_v2.json"}) {
    OnlineLearner learner({.penalty = Penalty::elasticnet,
                           .alpha = 0.1,
                           .batch_size = 1,
                           .momentum = 0.5,
                           .average = true});
    learner.restore(read_file(source_file("tests/fixtures/" + file)));
    learner.partial_fit(Table{2, {4, 1}, {9}}.dataset());
    EXPECT_TRUE(is_close(weights_of(learner.model()), {0.27679519, -0.041569761, 4.2960114}, 1e-5))
        << file;
  }
}

TEST(ReleasedFormats, AnOnlineLearnerOfVersion1GoesOn) {
  OnlineLearner learner;
  learner.restore(read_file(source_file("tests/fixtures/online_learner_v1.json")));
  EXPECT_EQ(learner.steps(), 3);
  learner.partial_fit(Table{1, {4}, {9}}.dataset());
  EXPECT_TRUE(is_close(weights_of(learner.model()), {1.9647239, 0.80355076}, 1e-5));
}

}  // namespace
}  // namespace descend::test
