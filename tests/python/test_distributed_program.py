"""`descend train --distributed`, under mpirun."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas
import pytest

import descend
from mpi import PROGRAM, ended, launch, needs_mpi

pytestmark = needs_mpi
LONG_RUN = ["--target", "y", "--steps", 10**9, "--schedule", "constant", "--lr", 0.01]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def alone(*arguments):
    command = [PROGRAM, "train", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def start(ranks, *arguments, **environment):
    return launch(ranks, PROGRAM, "train", *arguments, "--distributed", **environment)


def together(ranks, *arguments, **environment):
    status, output, errors = ended(start(ranks, *arguments, "--json", **environment))
    assert status == 0, errors
    return json.loads(output)


def failure(job):
    """The status, and the one message."""
    status, output, errors = ended(job, 30)
    (message,) = [
        line for line in errors.splitlines() if line.startswith("descend: ") and "note:" not in line
    ]
    assert output == ""
    return status, message


def orders(rows=2400):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    frame = pandas.DataFrame({"x": x, "y": 2 * x + rng.normal(size=rows)}).sort_values(
        "y", ignore_index=True
    )
    day = pandas.Timestamp("2024-01-01") + pandas.to_timedelta(frame.index * 20 // rows, "D")
    return frame.assign(
        id=[f"order-{row}" for row in range(rows)],
        shop=np.array(["a", "b", "c", "d", "e"])[
            frame.index * 4 // rows + rng.integers(0, 2, rows)
        ],
        day=day.strftime("%d/%m/%Y"),  # Only the last rows show the order.
        size=np.where(frame.index % 9 == 0, np.nan, rng.integers(1, 9, rows)),
        review=[f"w{row % 13} w{row % 7}" for row in range(rows)],
        kind=np.array(["low", "mid", "top"])[frame.index * 3 // rows],
        late=frame.y > 1,
    )


def shards(frame, cuts=(200, 2200)):
    """The last has its columns in another order."""
    names = []
    for start, end in zip((0, *cuts), (*cuts, len(frame)), strict=True):
        names.append(f"part-{len(names)}.csv")
        frame.iloc[start:end, :: -1 if end == len(frame) else 1].to_csv(names[-1], index=False)
    return names


def assert_same_fit(ranks, *arguments, tolerance=1e-5):
    expected, found = (
        alone(*arguments, "-o", "one.json"),
        together(ranks, *arguments, "-o", "all.json"),
    )
    for key in ("rows", "features", "classes", "loss", "missing_values"):
        assert found.get(key) == expected.get(key), key
    for scores in ("train", "validation"):
        if scores in expected:
            assert flat(found[scores]) == pytest.approx(flat(expected[scores]), rel=tolerance)
    assert descend.load("all.json").coef_names_ == descend.load("one.json").coef_names_
    np.testing.assert_allclose(found["coef"], expected["coef"], atol=100 * tolerance)
    return found


def flat(scores):
    constant = scores.pop("constant")
    return scores | {f"constant {name}": value for name, value in constant.items()}


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (
            2,
            "--target y --loss quantile --quantile 0.8 --gap 1e-6 --alpha 0.1 --ignore kind,late "
            "--validation-fraction 0.1",
        ),
        (3, "--target kind --ignore y --alpha 0.01 --validation-fraction 0.2 --gap 1e-12"),
        (4, "--target late --ignore y,kind --text review --cross shop:size --hash-bits 12"),
    ],
)
def test_shards_give_the_model_and_the_scores_of_one_process(ranks, options):
    found = assert_same_fit(
        ranks, *shards(orders()), *options.split(), tolerance=1e-3 if ranks == 2 else 1e-5
    )
    assert found["ranks"] == ranks


def test_files_with_no_rows_and_a_report():
    files = shards(orders(), (0, 1200))
    Path("nothing.csv").touch()
    assert_same_fit(
        4, "nothing.csv", *files, "--target", "y", "--report", "r.html", "--test", files[1]
    )
    assert "mpirun -n 4 descend train" in Path("r.html").read_text()


def test_a_column_is_judged_by_the_words_of_all_the_ranks():
    sizes = ["S", "M", "sum", "L"] * 30 + ["38", "40"] * 10 + ["sum"]
    frame = pandas.DataFrame({"size": sizes, "y": np.arange(len(sizes)) % 5})
    assert_same_fit(2, *shards(frame, (120,)), "--target", "y")


def test_averaging_finds_the_optimum_with_short_batches_and_a_tiny_share():
    files = shards(orders(400)[["x", "size", "y"]], (165, 398))
    arguments = [*files, "--target", "y", "--penalty", "l1", "--alpha", 0.3]
    found = together(3, *arguments, "--sync-every", 3, "--epochs", 2000, "--batch-size", 90)
    np.testing.assert_allclose(found["coef"], alone(*arguments)["coef"], atol=0.003)


def test_categories_that_are_too_many_only_together_are_hashed():
    rows = np.arange(240_000)
    frame = pandas.DataFrame({"user": [f"u{row // 2}" for row in rows], "y": rows // 2 % 3 == 0})
    frame["x"] = frame.y + np.random.default_rng(0).normal(size=len(rows))
    options = ["--target", "y", "--memory", "1M", "--alpha", 2e-5]
    assert_same_fit(2, *shards(frame, (120_000,)), *options)


def test_libsvm_shares_agree_on_their_features():
    Path("a.svm").write_text("+1 1:1 3:0.5\n-1 2:1\n" * 20)
    Path("b.svm").write_text("-1 0:1 3:1\n+1 90000:2\n-1 1:1\n" * 20)
    arguments = ["a.svm", "b.svm", "--alpha", 0.01, "-o", "m.json"]
    assert flat(together(3, *arguments)["train"]) == pytest.approx(
        flat(alone(*arguments)["train"]), rel=1e-5
    )


@pytest.mark.parametrize("order", "CF")
def test_one_npy_file_is_divided_by_rows(order):
    np.save("rows.npy", np.array(orders()[["x", "size", "y"]], order=order))
    assert_same_fit(3, "rows.npy")


def test_a_given_order_matches_the_reference():
    Path("order.txt").write_text(
        "\n".join(map(str, np.random.default_rng(0).integers(0, 2400, 3000)))
    )
    arguments = [
        *shards(orders()),
        "--target",
        "late",
        "--order",
        "order.txt",
        "--batch-size",
        7,
        "--lr",
        0.1,
    ]
    found = together(3, *arguments, "--precision", "f64")
    np.testing.assert_allclose(
        found["coef"], alone(*arguments, "--device", "reference")["coef"], rtol=1e-9
    )


def test_ranks_leave_a_wrong_gpu_together():
    emulator = PROGRAM.with_name("libdescend_cuda_emulated.so")
    if not emulator.exists():
        pytest.skip("built without the emulator")
    files = shards(orders(200)[["x", "y"]], (100,))
    arguments = [
        *files,
        "--target",
        "y",
        "--distributed",
        "--epochs",
        1,
        "--sync-every",
        4,
        "--kernel",
        "warp",
    ]
    command = [PROGRAM, "train", *arguments, "--json"]
    faulty = [":", "-n", 1, "env", "DESCEND_EMULATOR_FAULT=wrong_result", *command]
    status, output, errors = ended(launch(1, *command, *faulty, DESCEND_CUDA_MODULE=str(emulator)))
    assert status == 0, errors
    summary = json.loads(output)
    assert summary["device"] == "cpu"
    assert summary["warnings"][0].startswith("rank 1: ")


@pytest.mark.parametrize(
    "options", ["--steps 900", "--steps 900 --sync-every 7 --momentum 0.5", "--loss hinge"]
)
def test_a_run_resumes_to_the_same_bits(options):
    arguments = [*shards(orders()), "--target", "late", "--ignore", "y", *options.split()]
    if "--steps" in options:
        arguments += ["--schedule", "constant", "--lr", 0.01]
        stop, go_on = ["--steps", 300], []
    else:
        stop, go_on = ["--gap", 0.01], ["--gap", 1e-5]
    together(2, *arguments, *stop, "--checkpoint", "run.json")
    resumed, unbroken = (
        together(2, *arguments, *go_on, "--resume", "run.json"),
        together(2, *arguments, *go_on),
    )
    if "--steps" in options:
        assert resumed["coef"] == unbroken["coef"]
    else:
        assert resumed["train"]["auc"] == pytest.approx(unbroken["train"]["auc"], abs=1e-4)
        assert "2 ranks" in failure(start(3, *arguments, "--resume", "run.json"))[1]


def test_bad_input_ends_a_rank_that_has_much_left_to_read():
    os.mkfifo("endless.csv")
    Path("bad.csv").write_text("x,y\n1,2\n3,4\n5,6,7\n" + "8,9\n" * 9)
    writer = subprocess.Popen("(echo x,y; exec yes 1.25,2.5) > endless.csv", shell=True)
    status, message = failure(start(2, "endless.csv", "bad.csv", "--target", "y", "-o", "m.json"))
    writer.wait(10)
    assert status == 2
    assert message.startswith("descend: rank 1: bad.csv, line 4: the line has 3 fields")
    assert not Path("m.json").exists()


def test_numbers_on_one_rank_and_words_on_another_are_refused():
    for name, cell in (("a", ""), ("b", "1.5"), ("c", "north")):
        Path(name).write_text("x,z,y\n" + f"1,{cell},2\n2,{cell},3\n")
    status, message = failure(start(3, "a", "b", "c", "--target", "y"))
    assert (status, 'c, line 2, column "z": "north" is not a number' in message) == (2, True)


def test_divergence_names_the_rank_with_the_largest_values():
    frame = orders()[["x", "y"]]
    frame.loc[2300, "x"] = 1e6
    arguments = [*shards(frame), "--target", "y", "--scale", "none", "--lr", 0.1, "--sync-every", 5]
    status, message = failure(start(3, *arguments, "--epochs", 3))
    assert status == 3
    assert message.startswith("descend: rank 2, which read part-2.csv: training diverged")


def test_a_full_disk_on_one_rank_ends_all():
    files = shards(pandas.DataFrame({"x": np.arange(300_000), "y": 1}), (1000,))
    command = [PROGRAM, "train", *files, "--target", "y", "--memory", "1M", "--distributed"]
    # The limit comes too late to stop MPI from making its shared memory.
    os.rename(files[1], "rows")
    os.mkfifo(files[1])
    job = launch(2, *command)
    with open(files[1], "wb") as pipe:
        for rank in ranks_of(job):
            resource.prlimit(rank, resource.RLIMIT_FSIZE, (1000, 1000))
        with contextlib.suppress(BrokenPipeError):
            pipe.write(Path("rows").read_bytes())
    status, message = failure(job)
    assert status == 1
    assert message.startswith("descend: rank 1, which read part-1.csv: ")
    assert "File too large" in message


def ranks_of(job):
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
    return [int(number) for number in children.read_text().split()]


def wait_for(path):
    deadline = time.monotonic() + 30
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_rank_leaves_no_hang_and_whole_files(sent):
    files = shards(orders()[["x", "y"]])
    Path("m.json").write_text("earlier")
    job = start(3, *files, *LONG_RUN, "--checkpoint", "run.json", "-o", "m.json")
    wait_for(Path("run.json"))
    os.kill(ranks_of(job)[-1], sent)
    assert ended(job, 30)[0] == 128 + (signal.SIGINT if sent == signal.SIGTERM else sent)
    assert Path("m.json").read_text() == "earlier"
    steps = json.loads(Path("run.json").read_text())["progress"]["solver"]["position"]["step"] + 10
    assert (
        together(3, *files, *LONG_RUN, "--steps", steps, "--resume", "run.json")["steps"] == steps
    )


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("--kernel warp", "--kernel"),
        ("-", "standard input"),
        ("--epoch 3", "--epoch"),
    ],
)
def test_what_cannot_work_across_ranks_is_refused_once_by_name(option, named):
    status, message = failure(start(2, *shards(orders()), *option.split(), "--target", "y"))
    assert (status, named in message) == (2, True)


def test_without_the_module_it_exits_with_4():
    for name in ("descend", "libdescend.so"):
        shutil.copy(PROGRAM.with_name(name), name)
    command = ["./descend", "train", *shards(orders()), "--target", "y"]
    done = subprocess.run([*command, "--distributed"], capture_output=True, text=True)
    assert (done.returncode, "no MPI module" in done.stderr) == (4, True)
    subprocess.run(command, capture_output=True, check=True)


@pytest.mark.parametrize("features", [5, 3000])  # Few values are added up in another way than many.
def test_the_bits_do_not_depend_on_how_mpi_would_add_up(features):
    np.save("rows.npy", np.random.default_rng(0).normal(size=(90, features + 1)))
    fits = [
        together(
            3,
            *["rows.npy", "--alpha", 0.1, "--loss", "huber"],
            OMPI_MCA_coll_tuned_use_dynamic_rules="1",
            OMPI_MCA_coll_tuned_allreduce_algorithm=algorithm,
        )["coef"]
        for algorithm in ("basic_linear", "recursive_doubling", "ring")
    ]
    assert fits[0] == fits[1] == fits[2]


@pytest.mark.parametrize("labels", ["d.npz:classes", "d.npz:numbers"])
def test_ranks_share_out_an_array_and_its_labels(labels):
    X = np.random.default_rng(0).normal(size=(901, 5)).astype(np.float16)
    np.savez(
        "d.npz", x=X, classes=np.arange(901) // 301, numbers=X[:, :3] + np.arange(901)[:, None] % 3
    )
    options = ["d.npz:x", "--labels", labels, "--alpha", 0.01]
    ours, theirs = together(3, *options), alone(*options)
    np.testing.assert_allclose(ours["coef"], theirs["coef"], atol=1e-3)
    assert ours["train"]["constant"] == pytest.approx(theirs["train"]["constant"])
