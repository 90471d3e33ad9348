// Where the program writes, and what it tells the user.

#include "support/program.hpp"

namespace descend::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Outputs : public ProgramTest {
 protected:
  Outputs() { folder_.write("v.csv", rows_); }

  const std::string rows_ = "1,2.5\n2,4.5\n3,6.5\n4,8\n";
};

TEST_F(Outputs, AFileThatTheShellConnectedIsNotOverwritten) {
  succeed("descend train v.csv -o m.json");
  for (const char* command :
       {"descend train - -o v.csv < v.csv", "descend train /dev/stdin -o v.csv < v.csv",
        "descend predict m.json - -o v.csv < v.csv", "descend predict m.json v.csv >> v.csv"})
    expect_failure(command, 2, "would overwrite DATA");
  EXPECT_EQ(contents("v.csv"), rows_);
}

TEST_F(Outputs, OpenDescriptorsAreWrittenInPlace) {
  folder_.write("log", "earlier\n");
  succeed("descend train v.csv --epochs 2 --history /dev/stderr 2>>log");
  succeed("descend train v.csv --epochs 2 --history /dev/fd/3 3>>log");
  EXPECT_THAT(contents("log"), testing::MatchesRegex("earlier\nepoch,.*\nepoch,.*"));
  for (const std::string name : {"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"})
    EXPECT_EQ(succeed("descend train v.csv -o " + name).json().at("format"), "descend model");
}

TEST_F(Outputs, ADanglingLinkStaysAndItsTargetIsWritten) {
  succeed(
      "mkdir models && ln -s new.json models/last && ln -s models/last link && descend train v.csv "
      "-o link");
  EXPECT_TRUE(is_symlink(folder_ / "link") && is_symlink(folder_ / "models/last"));
  EXPECT_THAT(contents("models/new.json"), HasSubstr("descend model"));
  expect_failure("ln -s loop loop && descend train v.csv -o loop", 1, "symbolic links");
}

TEST_F(Outputs, ASecondSweepIntoAFolderIsRefused) {
  // Opening the pipe to write returns once the first sweep has come as far as reading.
  const Outcome both = succeed(
      "mkfifo pipe; descend sweep pipe -o out --epochs 1 & exec 3>pipe;"
      "descend sweep v.csv -o out; echo second $?; cat v.csv >&3; exec 3>&-; wait $!");
  EXPECT_THAT(both.out, HasSubstr("second 2"));
  EXPECT_THAT(both.err, HasSubstr("another sweep is writing to out"));
  succeed("descend sweep v.csv -o out --epochs 1");
}

TEST_F(Outputs, ACheckpointOfFormat1ResumesOnItsFileAsThatWasRead) {
  const std::string fixtures = "$DATA/../tests/fixtures/";
  const auto fit =
      succeed("descend train " + fixtures + "codes.csv --target y --epochs 3 --json --resume " +
              fixtures + "checkpoint_v1_codes.json")
          .json();
  EXPECT_THAT(fit.at("features"),
              testing::ElementsAre("rownames", "month", "colour=Red", "colour=red"));
}

TEST_F(Outputs, LabelsThatAreNumbersAreWrittenAsGiven) {
  for (const auto& [text, labels] : {std::pair{"1,1.0\n2,2.50\n", "1.0\n2.50\n"},
                                     {"-1 1:1\n+1 1:2\n", "-1\n+1\n"},
                                     {"00501 1:1\n00502 1:2\n", "00501\n00502\n"}}) {
    folder_.write("data", text);
    succeed("descend train data -o m.json");
    EXPECT_EQ(succeed("descend predict m.json data").out, std::string("prediction\n") + labels);
  }
  expect_failure(
      "printf '9007199254740992 1:1\\n9007199254740993 1:2\\n1 1:3\\n' | descend train -", 2,
      "cannot be kept apart");
}

TEST_F(Outputs, TheSummaryNamesTheTargetOfAFileWithNoHeader) {
  EXPECT_THAT(succeed("descend train v.csv").out, HasSubstr("target column 2 of 2"));
}

TEST_F(Outputs, TheHelpShowsHowToGiveAList) {
  EXPECT_THAT(succeed("descend train --help").out,
              AllOf(HasSubstr("--ignore COLUMN,COLUMN"), Not(HasSubstr("COLUMN ...")),
                    Not(HasSubstr("LIST ..."))));
}

TEST_F(Outputs, AnEmptyListOfMissingValuesKeepsNaAsAClass) {
  folder_.write("r.csv", "a,y\n1,NA\n2,EU\n3,AS\n");
  EXPECT_EQ(succeed("descend train r.csv --target y --missing '' -o m.json --json")
                .json()
                .at("classes")
                .size(),
            3);
  EXPECT_EQ(succeed("descend evaluate m.json r.csv --json").json().at("rows"), 3);
}

TEST_F(Outputs, AnUnknownLabelIsShownBesideTheClasses) {
  folder_.write("train.csv", "1,<=50K\n2,<=50K\n3,>50K\n4,>50K\n");
  folder_.write("test.csv", "1,<=50K\n4,>50K.\n");
  for (const char* command :
       {"descend train train.csv --test test.csv -o m.json", "descend evaluate m.json test.csv"})
    EXPECT_THAT(succeed(command).out, HasSubstr("\">50K.\" is not among <=50K, >50K"));
}

TEST_F(Outputs, TerminalEscapesStayText) {
  folder_.write("e.csv", "1,\x1b[2Jno\n2,\x1b[2Jno\n3,\u009B2Jyes\n4,\u009B2Jyes\n");
  EXPECT_THAT(succeed("descend train e.csv").out, HasSubstr("(\\x1b[2Jno, \\x9b2Jyes)"));
  expect_failure("descend train e.csv --loss huber", 2, "\\x1b[2Jno");
}

TEST_F(Outputs, APrintedCommandRunsForAFileNamedLikeAnOption) {
  succeed(
      "cp v.csv ./-x.csv; descend sweep -o out --epochs 1 -- -x.csv | grep '^descend train' > "
      "again; sh again");
  EXPECT_THAT(contents("again"), HasSubstr(" ./-x.csv"));
}

TEST_F(Outputs, AHighIndexCostsNothingOnDiskOrInMemory) {
  folder_.write("wide.svm", "1 1:1 99000000:2\n-1 5:1\n1 99000000:1\n");
  const std::string limited = "ulimit -d 300000; export OMP_NUM_THREADS=1; descend ";
  EXPECT_THAT(
      succeed(limited +
              "train wide.svm --alpha 1e-4 -o m.json --report r.html --test wide.svm --json")
          .json()
          .at("features"),
      testing::ElementsAre("x1", "x5", "x99000000"));
  EXPECT_LT(contents("m.json").size(), 2000);
  EXPECT_EQ(succeed(limited + "predict m.json wide.svm").out, "prediction\n1\n-1\n1\n");
  EXPECT_EQ(succeed("echo 0 5:1 77:9 | " + std::string("descend predict m.json -")).out,
            "prediction\n-1\n");
}

}  // namespace
}  // namespace descend::test
