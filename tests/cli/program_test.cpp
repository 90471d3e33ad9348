#include "support/program.hpp"

#include "support/devices.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Program : public ProgramTest {
 protected:
  Program() { folder_.write("line.csv", "a,b,y\n1,5,3\n2,3,5\n3,9,7\n4,1,9\n"); }
};

TEST_F(Program, TrainsPredictsAndEvaluates) {
  EXPECT_THAT(succeed("descend train line.csv --target y -o model.json").out,
              StartsWith("loss       squared_error"));
  folder_.write("new.csv", "B;extra;A\n0;x;10\n");
  const std::string predicted = succeed("descend predict model.json new.csv").out;
  ASSERT_THAT(predicted, StartsWith("prediction\n"));
  EXPECT_NEAR(std::stod(predicted.substr(11)), 21, 1e-3);
  EXPECT_NEAR(succeed("descend evaluate model.json - --json < line.csv").json()["r2"], 1, 1e-6);
  expect_failure("printf 'a,c\\n1,2\\n' | descend predict model.json -", 2, "\"b\"");
  expect_failure("descend predict model.json line.csv --proba", 2, "log_loss");
}

TEST_F(Program, PrintsJsonAndWritesAHistory) {
  const auto fit =
      succeed(
          "descend train $DATA/diabetes_train.csv --target target --test $DATA/diabetes_test.csv "
          "--loss mse --scale none --init ones --schedule constant --precision f64 --batch-size "
          "full "
          "--lr 0.5 --epochs 1000 --json --history history.csv")
          .json();
  EXPECT_EQ(fit["rows"], 353);
  EXPECT_EQ(fit["features"][1], "sex");
  EXPECT_NEAR(fit["coef"][1], -173.72357, 5e-6);
  EXPECT_NEAR(fit["intercept"], 152.01352, 5e-6);
  EXPECT_NEAR(fit["test"]["r2"], 0.45345, 5e-6);
  for (const char* key : {"/epochs", "/steps", "/stop_reason", "/device", "/kernel", "/emulated",
                          "/train/mse", "/seconds/load", "/seconds/fit"})
    EXPECT_TRUE(fit.contains(nlohmann::json::json_pointer(key))) << key;
  const std::string history = contents("history.csv");
  EXPECT_THAT(history, StartsWith("epoch,step,lr,loss,objective,r2,seconds,batch_size\n1,1,0.5,"));
  EXPECT_EQ(std::count(history.begin(), history.end(), '\n'), 1001);
}

TEST_F(Program, FinishesUnlessAnOptionSteersTheSteps) {
  const std::string train = "descend train $DATA/breast_cancer.csv --target target ";
  const auto finished = succeed(train + "--json").json();
  EXPECT_EQ(finished["stop_reason"], "converged");
  EXPECT_LE(finished["gap"].get<double>(), 1e-6);
  EXPECT_GT(finished["passes"], finished["steps"]);
  // The second is that option's default.
  for (const char* option : {"--finish off", "--schedule linear", "--epochs 2"})
    EXPECT_TRUE(succeed(train + option + " --json").json()["gap"].is_null()) << option;
  EXPECT_THAT(succeed(train + "--epochs 1 --batch-size 64 --finish on").out,
              testing::ContainsRegex("1 epoch at batch 64, then [0-9]+ full-batch steps; [0-9]+ "
                                     "passes, converged at a gap of"));
  EXPECT_THAT(succeed(train + "--epochs 1 --gap 1e-3").err, HasSubstr("--gap has no effect"));
}

TEST_F(Program, GivesProbabilitiesForEachClass) {
  const auto fit = succeed(
                       "descend train $DATA/wine.csv --target target --loss log_loss --epochs 20 "
                       "-o m.json --json")
                       .json();
  EXPECT_EQ(fit["classes"], nlohmann::json({0, 1, 2}));
  EXPECT_EQ(fit["coef"][2].size(), 13);
  EXPECT_THAT(succeed("descend predict m.json $DATA/wine.csv --proba").out,
              StartsWith("prediction,proba_0,proba_1,proba_2\n0,0.9"));
}

TEST_F(Program, GivesOneModelForEachFormatOfTheSameData) {
  std::vector<std::vector<double>> coefs;
  for (const std::string file : {"g.csv", "g.npy", "g.svm"}) {
    succeed("descend generate --rows 200 --features 3 -o " + file);
    coefs.push_back(succeed("descend train --json " + file + (file == "g.csv" ? " --target y" : ""))
                        .json()["coef"]);
    EXPECT_THAT(coefs.back(), testing::Pointwise(testing::DoubleNear(1e-6), coefs.front()));
  }
}

TEST_F(Program, ReplaysAnOrderFile) {
  folder_.write("order.txt", "3\r\n\r\n0\r\n");
  const auto fit =
      succeed("descend train line.csv --target y --order order.txt --batch-size 1 --json").json();
  EXPECT_EQ(fit["steps"], 2);
  folder_.write("order.txt", "3\n4\n");
  expect_failure("descend train line.csv --target y --order order.txt", 2, "order.txt, line 2");
}

TEST_F(Program, ExitsWith2ForBadOptionsAndInput) {
  const std::string train = "descend train line.csv --target y ";
  expect_failure(train + "--batch-size 0", 2, "--batch-size");
  expect_failure(train + "--lr -1", 2, "--lr");
  expect_failure(train + "--lr 0,1", 2, "--lr needs a number");
  expect_failure(train + "--loss l2", 2, "squared_error");
  expect_failure(train + "--memory lots", 2, "--memory");
  expect_failure(train + "--rate 3", 2, "--rate");
  expect_failure(train + "--test missing.csv", 2, "missing.csv");
  expect_failure("descend train line.csv", 2, "--target");
  expect_failure("descend", 2, "a command is needed");
  folder_.write("bad.csv", "a,y\n1,2\n2,4\n3,6\nabout 4,8\n");
  expect_failure("descend train bad.csv --target y", 2, "bad.csv, line 5, column \"a\"");
}

TEST_F(Program, NeverOverwritesItsInput) {
  const std::string before = contents("line.csv");
  expect_failure("descend train line.csv --target y -o ./line.csv", 2, "would overwrite DATA");
  expect_failure("descend train line.csv --target y -o out --history out", 2, "would overwrite -o");
  EXPECT_EQ(contents("line.csv"), before);
}

TEST_F(Program, LeavesAnExistingModelAloneWhenItFails) {
  folder_.write("model.json", "the old model");
  expect_failure("descend train line.csv --target y --lr 50 -o model.json", 3, "--lr");
  expect_failure("descend train line.csv --target y -o missing/model.json", 1,
                 "missing/model.json");
  succeed("descend generate --rows 9000 --features 100 -o big.npy");
  // A limit on file size stands in for a full disk.
  expect_failure("ulimit -f 1; descend train big.npy --epochs 1 -o model.json", 1,
                 "cannot write model.json");
  expect_failure("ulimit -f 100; TMPDIR=. descend train big.npy --memory 1M -o model.json", 1,
                 "temporary file");
  EXPECT_EQ(contents("model.json"), "the old model");
  EXPECT_EQ(succeed("ls -A").out, "big.npy\nline.csv\nmodel.json\n");
}

TEST_F(Program, KeepsAnUnfinishedCheckpointWhenResumeIsForgotten) {
  const std::string train = "descend train line.csv --target y --checkpoint run.json ";
  expect_failure(
      "timeout --preserve-status -s INT 1 " + train + "--epochs 100000000000 --device cpu", 130,
      "--resume run.json");
  const std::string unfinished = contents("run.json");
  EXPECT_THAT(succeed(train).err, HasSubstr("run.json.1"));
  EXPECT_EQ(contents("run.json.1"), unfinished);
  EXPECT_EQ(succeed(train).err, "");
}

TEST_F(Program, PointsOutAnOptionThatHasNoEffect) {
  EXPECT_THAT(succeed("descend train line.csv --target y --alpha 0.1 --l1-ratio 1").err,
              HasSubstr("--penalty elasticnet"));
}

TEST_F(Program, ExitsWith4WithoutAGpu) {
  const std::string train = " descend train line.csv --target y --device cuda";
  expect_failure("DESCEND_CUDA_MODULE=missing.so" + train, 4, "missing.so");
  expect_failure("DESCEND_CUDA_MODULE=line.csv" + train, 4, "did not load");
  expect_failure("DESCEND_CUDA_MODULE=" + built_module("module_without_cublas") + train, 4,
                 "cuBLAS is missing");
  expect_failure("CUDA_VISIBLE_DEVICES=-1" + train, 4, "descend: ");
  EXPECT_THAT(succeed("CUDA_VISIBLE_DEVICES=-1 descend devices").out,
              HasSubstr("cuda       unavailable: "));
}

std::string with_fault(const std::string& fault) {
  return "DESCEND_CUDA_MODULE=" + built_module("faulty_module") + " DESCEND_TEST_FAULT='" + fault +
         "'";
}

TEST_F(Program, VerifyPassesARightBackEndAndFailsWrongOnes) {
  EXPECT_THAT(succeed("descend verify --device cpu --quick").out, HasSubstr("tolerance 1e-04"));
  for (const auto& [fault, complaint] : {std::pair{"one_weight", "first differs in epoch 3"},
                                         {"nan", "first differs in epoch 3"},
                                         {"unrepeatable", "other bits"}}) {
    const std::string verify = with_fault(fault) + " descend verify --device cuda ";
    const std::string job = verify + "$DATA/diabetes_train.csv --target target --epochs 5 --loss ";
    for (const char* loss : {"mse", "epsilon_insensitive"}) {
      const Outcome outcome = run(job + loss);
      EXPECT_EQ(outcome.status, 1) << fault;
      EXPECT_THAT(outcome.out, HasSubstr(complaint));
    }
    EXPECT_EQ(run(verify + "--quick").status, 1) << fault;
  }
}

TEST_F(Program, VerifyNamesAWrongPass) {
  for (const std::string pass :
       {"column statistics", "second moments", "hash", "predictions", "scaled copy", "squares",
        "scores", "scored rows", "gradient", "Hessian", "vectors", "preconditioner"}) {
    const Outcome outcome =
        run(with_fault(pass) +
            " descend verify --device cuda $DATA/diabetes_train.csv --target target --epochs 1");
    EXPECT_EQ(outcome.status, 1) << pass;
    EXPECT_THAT(outcome.out, HasSubstr("the pass for the " + pass + " differs"));
  }
}

TEST_F(Program, TrainNamesAWrongPassOfTheGpu) {
  for (const std::string pass : {"column statistics", "scaled copy", "squares", "scores"})
    expect_failure(
        with_fault(pass) +
            " descend train --device cuda $DATA/diabetes_train.csv --target target --epochs 1",
        4, "kernel for the " + pass + " differs from the reference");
}

TEST_F(Program, AFinishNamesAWrongKernelOfTheGpu) {
  for (const std::string pass : {"Hessian", "vectors", "preconditioner"})
    expect_failure(
        with_fault(pass) + " descend train --device cuda $DATA/diabetes_train.csv --target target",
        4, "kernel for the " + pass + " differs from the reference");
}

TEST_F(Program, TrainsPredictsAndEvaluatesOnTheGpuAsOnTheCpu) {
  if (emulated_module().empty()) GTEST_SKIP() << "built without the CUDA Toolkit";
  const ScopedVariable module("DESCEND_CUDA_MODULE", emulated_module());
  for (const std::string device : {"cpu", "cuda"}) {
    const std::string on_device = " --device " + device;
    succeed("descend train line.csv --target y --steps 200 -o model.json" + on_device);
    const std::string predicted =
        succeed("printf 'a,b\\n10,0\\n' | descend predict model.json -" + on_device).out;
    EXPECT_NEAR(std::stod(predicted.substr(11)), 21, 1e-3);
    EXPECT_NEAR(succeed("descend evaluate model.json line.csv --json" + on_device).json()["r2"], 1,
                1e-6);
  }
  expect_failure(
      "DESCEND_EMULATOR_FAULT=launch_failure descend predict model.json line.csv --device cuda", 4,
      "the GPU failed");
}

TEST_F(Program, ShowsTheStagesOfARobustFit) {
  const std::string train =
      "descend train $DATA/../tests/fixtures/far_targets.csv --target y --loss huber --epochs 2";
  EXPECT_THAT(succeed(train + " --history history.csv").out,
              HasSubstr("opening    5 stages of huber"));
  EXPECT_THAT(contents("history.csv"),
              StartsWith("epoch,step,lr,loss,objective,r2,seconds,stage,batch_size\n"));
  EXPECT_THAT(contents("history.csv"), testing::EndsWith(",6,8\n"));
  const auto fit = succeed(train + " --json").json();
  EXPECT_EQ(fit["stages"].size(), 6);
  EXPECT_EQ(fit["epochs"], 12);
}

TEST_F(Program, ResumesToTheSameBitsAfterAnySignal) {
  succeed("descend generate --rows 20000 --features 20 -o data.npy");
  const std::string train =
      "descend train data.npy --penalty elasticnet --average --batch-size 2 --threads 1 --epochs "
      "2000 ";
  succeed(train + "-o unbroken.json");
  // The signal goes once there is a checkpoint.
  for (const auto& [signal, pause] : {std::pair{"KILL", "0"}, {"KILL", "1.3"}, {"INT", "0.2"}}) {
    const Outcome stopped =
        run(std::string("rm -f run.json; ") + train +
            "--checkpoint run.json & until [ -f run.json ]; do sleep 0.01; done; sleep " + pause +
            "; kill -" + signal + " $!; wait $!");
    if (stopped.status == 130) {
      EXPECT_THAT(stopped.err, HasSubstr("--resume run.json"));
    }
    succeed(train + "--resume run.json -o resumed.json");
    EXPECT_EQ(contents("resumed.json"), contents("unbroken.json")) << signal;
  }
}

}  // namespace
}  // namespace descend::test
