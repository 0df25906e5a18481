"""Clean the scraped questions of Math Stack Exchange."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from marginbook.datasets.catalogue import DATA

#: The twenty tags of ``math-se`` that the book treats as topics.
TOPICS = (
    "abstract-algebra",
    "algebraic-geometry",
    "calculus",
    "combinatorics",
    "complex-analysis",
    "differential-geometry",
    "elementary-set-theory",
    "functional-analysis",
    "general-topology",
    "geometry",
    "group-theory",
    "linear-algebra",
    "measure-theory",
    "multivariable-calculus",
    "number-theory",
    "ordinary-differential-equations",
    "probability",
    "real-analysis",
    "statistics",
    "trigonometry",
)

_STATUS = re.compile(r"\s*\[(duplicate|closed)\]")

# The site's notices, in the order in which it stacks them above a question.
_NOTICES = [
    r"(Closed ?\.|This question (already has|is unlikely to help)|As it currently stands, this"
    r"|It's difficult to tell what is being asked).*?Closed (\d+ \w+ ago|last \w+|yesterday) \.",
    r"(The community reviewed|This post was edited and submitted).*?were not resolved",
    r"(This question is (missing|not about)|Homework questions must).*?Improve this question",
    r"Improve this question",
    r"Locked \..*?interactions\.",
    r"Possible Duplicates?:",
]
_BANNER = re.compile(r"\A\s*" + "".join(rf"({notice}\s*)?" for notice in _NOTICES), re.DOTALL)


def read_questions(paths: Iterable[Path]) -> pd.DataFrame:
    """The distinct questions, oldest first, without the notices that the site added to them."""
    rows: dict[int, tuple[str, str, str]] = {}
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            _header, *records = csv.reader(file)
        rows |= {int(number): (title, body, tags) for number, title, body, tags in records}
    # Nothing marks the end of the title that "Possible Duplicate:" quotes, so its length is listed.
    quoted = dict(pd.read_csv(DATA / "math-se-quoted-titles.csv").to_numpy().tolist())
    questions = []
    for number in sorted(rows):
        title, body, tag_list = rows[number]
        title = _STATUS.sub("", title) if "[" in title else title  # far quicker than the search
        body = _BANNER.sub("", body, count=1)[quoted.get(number, 0) :]
        text = f"{title}\n\n{body.strip()}".strip()
        tags = tuple(tag_list.split("'")[1::2])  # a Python list of strings in single quotes
        topics = [tag for tag in tags if tag in TOPICS]
        questions.append((number, text, tags, topics[0] if len(topics) == 1 else None))
    frame = pd.DataFrame(questions, columns=["id", "text", "tags", "topic"])
    return frame.drop_duplicates("text", ignore_index=True)
