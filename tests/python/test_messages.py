"""Python spells the library's advice its own way, and leaves the user's text alone."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import descend
from descend import DataWarning, InputError, SGDClassifier, SGDRegressor, _core

SOURCE = Path(__file__).parents[2] / "src"
LIKE_ADVICE = ["--alpha", "--lr 0.1", "--ignore x", "a is nan", "[a|b]", "{}", "it's"]


@pytest.mark.parametrize("name", ["size", "floor area", *LIKE_ADVICE])
def test_advice_on_a_column_is_an_expression_that_works(name):
    X = pd.DataFrame({"a": np.arange(40.0), name: [*map(str, range(39)), "unknown"]})
    y = np.arange(40.0) % 7
    with pytest.raises(InputError) as raised:
        SGDRegressor().fit(X, y)
    dropped = f"X.drop(columns={name!r})"
    assert str(raised.value) == (
        f'X, row 40, column "{name}": "unknown" is not a number, though the column\'s other values '
        f"are. Correct it, or pass X.astype({{{name!r}: 'category'}}) or {dropped}."
    )
    assert SGDRegressor().fit(eval(dropped), y).coef_names_ == ["a"]


@pytest.mark.parametrize("cell", [*LIKE_ADVICE, ", list it in --missing"])
def test_a_cell_is_quoted_as_it_is_and_advice_for_files_is_left_out(cell):
    model = SGDRegressor().fit(pd.DataFrame({"a": np.arange(40.0)}), np.arange(40.0) % 7)
    with pytest.raises(InputError) as raised:
        model.predict(pd.DataFrame({"a": ["1", cell]}))
    assert str(raised.value) == (
        f'X, row 2, column "a": "{cell}" is not a number, which this column needs. Correct it.'
    )


def test_advice_for_files_may_have_a_stand_in():
    days = pd.date_range("2024-01-01", periods=40).astype(str).tolist()
    with pytest.raises(InputError, match=r"Correct it, make it a missing value, or pass X\.astype"):
        SGDRegressor().fit(pd.DataFrame({"day": [*days[1:], "soon"]}), np.arange(40.0) % 7)


@pytest.mark.parametrize("value", LIKE_ADVICE)
def test_a_bad_value_is_quoted_as_it_is(regression, value):
    with pytest.raises(InputError, match=re.escape(f'learning_rate cannot be "{value}". Choose')):
        SGDRegressor(learning_rate=value).fit(*regression)


@pytest.mark.parametrize("name", ["title", *LIKE_ADVICE])
def test_a_note_is_spelled_for_python(name):
    X = pd.DataFrame({"a": np.arange(40.0), name: [f"item {chr(200 + k)}" for k in range(40)]})
    with pytest.warns(DataWarning) as caught:
        SGDRegressor().fit(X, np.arange(40.0) % 7)
    assert [str(warning.message) for warning in caught] == [
        f'Left out, as identifiers or free text: column "{name}". To learn from a column\'s words, '
        f"pass text=[{name!r}]. For a feature a value, pass X.astype({{{name!r}: 'category'}})."
    ]


def test_a_warning_is_spelled_for_python_and_the_summary_keeps_the_programs(regression):
    with pytest.warns(UserWarning, match=r"meeting tol=1e-09; give it more max_iter$"):
        model = SGDRegressor(max_iter=2, tol=1e-9).fit(*regression)
    assert model.summary_["warnings"][0].endswith("meeting --tol 1e-09; give it more --epochs")


def test_a_warning_names_a_column_as_it_is(classification):
    X, y = classification
    X[7, 0] = -876543
    with pytest.warns(UserWarning, match='^"x --alpha is nan" has 1 value'):
        SGDClassifier().fit(pd.DataFrame(X, columns=["x --alpha is nan", *"bcde"]), y)


def test_a_sweeps_notes_are_spelled_for_python(regression):
    found = descend.sweep(*regression, batch_sizes=[8], eta0s=[1e-5, 1e-4], seeds=[0])
    assert any(note.endswith("Try higher eta0s.") for note in found.notes)
    assert "--" not in repr(found)
    assert repr(found).endswith(f"\n{found.best_estimator_!r}\n")


# The rest looks for messages in the library whose options would not reach Python as advice.

TOKEN = re.compile(
    r"""//.*|(?:"(?:\\.|[^"\\\n])*"\s*)+|'(?:\\.|[^'\\])'|[\w:]*\(|[)+,;]|[^\s"'()+,;/\w]|[\w:]+"""
)
# Which argument is the format.
FORMAT_PLACES = {"say(": 0, "refuse(": 0, "refuse_if(": 1, "refuse_input(": 1}
VALUES = {choice for *_, choices in _core.train_options for choice in choices}
VALUES |= {"cv", "cpu", "cuda", "reference", "dmy", "mdy", "ymd"}
# The program's own words, which Python never shows.
PROGRAM_FOLDERS = ("cli", "report")
PROGRAM_HELP = {'"Folds for --alpha cv"'}


def missed_advice(source, gives_message=("say(",)):
    calls = []  # Those that are open: the name, and the number of the argument.
    previous = ""
    for token in TOKEN.findall(source):
        if token.endswith("("):
            in_plain_text = previous == "+" or (calls and calls[-1][0] == "fmt::format(")
            if token in gives_message and in_plain_text:
                yield f"{token}) becomes a plain string"
            calls.append([token, 0])
        elif token == ")" and calls:
            previous = calls.pop()[0]
            continue
        elif token == "+" and previous in gives_message:
            yield f"{previous}) becomes a plain string"
        elif token == "," and calls:
            calls[-1][1] += 1
        elif token.startswith('"') and token.strip() not in PROGRAM_HELP:
            text = "".join(re.findall(r'"((?:\\.|[^"\\])*)"', token))
            is_format = bool(calls) and FORMAT_PLACES.get(calls[-1][0]) == calls[-1][1]
            if re.search(r"--[a-z{]", text) and not is_format:
                yield f"not a message's format: {text}"
            # A refused --cross is quoted for the reader, and is no value to pass.
            for word in re.findall(r"--(?!cross)[a-z][\w-]* ([\w{]+)", text):
                if word in VALUES or word[0] in "{0123456789":
                    yield f"a value with no '=': {text}"
        previous = token


def test_every_option_that_the_library_names_is_advice():
    sources = {
        path.relative_to(SOURCE): path.read_text()
        for path in SOURCE.rglob("*.[ch]pp")
        if path.relative_to(SOURCE).parts[0] not in PROGRAM_FOLDERS
    }
    gives_message = set(re.findall(r"\bMessage (?:\w+::)?(\w+\()", "".join(sources.values())))
    assert {"say(", "argument("} <= gives_message
    assert not [
        f"{path}: {miss}"
        for path, source in sources.items()
        for miss in missed_advice(source, gives_message)
    ]


@pytest.mark.parametrize(
    ("source", "is_missed"),
    [
        ('refuse_if(f(a, b), "give --lr={} " "or --schedule=optimal", rate);', False),
        ('say("{}", a ? say("--lr") : "");  // "--lr"', False),
        ('throw InputError("give --lr");', True),
        ('refuse("give {}", "--lr");', True),
        ('refuse("give --lr " "{}", rate);', True),
        ('refuse("give --schedule optimal");', True),
        ('fmt::format("give {}", say("--lr"));', True),
        ('say("give --lr") + ".";', True),
    ],
)
def test_advice_that_python_would_miss_is_found(source, is_missed):
    assert any(missed_advice(source)) == is_missed
