#include "support/program.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

using SweepCommand = ProgramTest;

const std::string diabetes = "descend sweep $DATA/diabetes_train.csv --target target ";

std::string last_line(const std::string& text) {
  return text.substr(text.rfind('\n', text.size() - 2) + 1);
}

TEST_F(SweepCommand, WritesThreeFilesAndNothingElse) {
  const auto result = succeed(diabetes +
                              "--batch-sizes 4,full --lrs 0.01,0.1,50 --seeds 7 --epochs 5 --test "
                              "$DATA/diabetes_test.csv --json -o a/b")
                          .json();
  EXPECT_EQ(succeed("ls -A a/b").out, "best.json\nreport.html\nruns.csv\n");
  EXPECT_EQ(succeed("cut -d, -f1-5 a/b/runs.csv").out,
            "batch_size,lr,seed,fold,status\n4,0.01,7,0,ok\n4,0.1,7,0,ok\n4,50,7,0,diverged\n"
            "353,0.01,7,0,ok\n353,0.1,7,0,ok\n353,50,7,0,diverged\n");
  EXPECT_THAT(contents("a/b/runs.csv"),
              HasSubstr("steps,seconds,train_loss,train_mse,train_r2,steps_to_target,"));
  EXPECT_EQ(result["best"]["batch_size"], 4);
  EXPECT_EQ(result["test"],
            succeed("descend evaluate a/b/best.json $DATA/diabetes_test.csv --json").json());
}

TEST_F(SweepCommand, EndsWithACommandThatGivesTheBestModel) {
  succeed(
      R"(sed '1s/target/-it'\''s $(a) `b`/; 1s/ash/a*h/; 2,$s/,0$/,-1/' $DATA/wine.csv > 'a "wine".csv')");
  for (const std::string options :
       {"", "--folds 3", "--steps 50 --momentum 0.3 --nesterov --no-intercept --seeds 9,2",
        "--vary optimizer=adam,sgd --vary warmup=3,5 --momentum 0.5 --nesterov",
        "--class-weight=-1=2 --penalty l1 --precision f64 --tol 0.001"}) {
    const Outcome outcome =
        succeed(R"(descend sweep 'a "wine".csv' --target='-it'\''s $(a) `b`' --ignore 'a*h' )"
                "--loss log_loss --batch-sizes 16,full --lrs 0.3,1 -o out " +
                options);
    std::string command = last_line(outcome.out);
    ASSERT_THAT(command, StartsWith("descend train "));
    command.pop_back();
    succeed(command + " -o again.json");
    EXPECT_EQ(contents("again.json"), contents("out/best.json")) << command;
  }
}

TEST_F(SweepCommand, LeavesNoModelIfEverythingDiverges) {
  succeed(diabetes + "--batch-size 1 --lr 0.01 --epochs 1 -o out");
  expect_failure(diabetes + "--batch-size 1 --lr 99 --epochs 1 -o out", 3, "every setting");
  EXPECT_EQ(succeed("ls -A out").out, "report.html\nruns.csv\n");
}

TEST_F(SweepCommand, RefusesBadOptions) {
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--batch-sizes 4,0", "--batch-sizes must"},
           {"--batch-sizes big", "--batch-sizes needs a whole number"},
           {"--lrs 0.1,nan", "--lrs must"},
           {"--seeds=-1", "--seeds needs a whole number from 0"},
           {"--lr 1 --lrs 1", "not both"},
           {"--folds 1", "2 or more"},
           {"--folds 400", "more than the 353 rows"},
           {"--folds 3 --validation-fraction 0.1", "not both"},
           {"--validation-fraction 1", "below 1"},
           {"--target-loss nan", "--target-loss must"},
           {"--schedule optimal --lrs 1", "--alpha"},
           {"--vary alpha=0.1,1", "changes the objective"},
           {"--vary no-intercept=true,false", "changes the objective"},
           {"--vary lr=0.1,1", "--lrs"},
           {"--vary device=cpu,cuda", "only an option of the steps"},
           {"--vary momentun=0,0.9", "no option"},
           {"--vary 0,0.9", "OPTION=A,B"},
           {"--vary momentum=0,1", "below 1"},
           {"--vary average=maybe", "true or false"},
           {"--vary beta1=0.5,0.9", "no effect without --optimizer adam"},
           {"--vary momentum=0,0.9 --momentum 0.5", "also given"},
           {"--vary momentum=0,0.9 --optimizer adam", "no effect without --optimizer sgd"},
           {"--vary warmup=1,2,3,4,5,6,7 --vary average=on,off", "at most 12"}})
    expect_failure(diabetes + "-o out " += options, 2, cause);
}

TEST_F(SweepCommand, OverwritesNoInput) {
  folder_.write("runs.csv", "a,y\n1,2\n2,4\n3,7\n");
  expect_failure("descend sweep runs.csv --target y -o .", 2, "would overwrite DATA");
  expect_failure("descend sweep runs.csv --target y -o runs.csv", 2, "not a folder");
  EXPECT_EQ(contents("runs.csv"), "a,y\n1,2\n2,4\n3,7\n");
}

}  // namespace
}  // namespace descend::test
