"""One notebook's dealings with the book: its data, results, figures, tables and verdicts."""

import json
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from sklearn.utils import Bunch

from marginbook import paths
from marginbook.book import claims, data, rule, showing
from marginbook.book.checks import MARKING
from marginbook.book.rule import Ruling
from marginbook.book.style import COLUMN, PAGE, check_widths, use_style, write_figure
from marginbook.experiments import results
from marginbook.validation import check_choice

#: The variable in which the command line overrules a chapter's arguments, as JSON.
OVERRULES = "MARGINBOOK_CHAPTER"
#: How the line begins that a `result` prints when it is read, by whose it is.
YOURS, THE_BOOKS = (f"Stored result, not computed now ({w}): " for w in ("yours", "the book's"))


class Chapter:
    """What a notebook makes first, and then stores its results and saves its figures through.

    Parameters
    ----------
    number : str
        The notebook's number, which names its table of verdicts.
    redraw : bool, default=False
        Read each `result` from where it was stored, and do not run its experiment.
    style : str, path, dict or list, default=None
        A matplotlib style sheet, to go on top of the book's.
    column, page : float, default=3.4 and 7.0
        The widths in inches, from 1 to 20, at which narrow and wide figures are saved.

    Attributes
    ----------
    folder : Path
        Where output goes: ``$MARGINBOOK_OUT``, or else ``build/``. Only the command
        ``marginbook reproduce`` replaces the book's own results.
    absent : set of str
        The data sets that the results so far had to do without.
    """

    def __init__(
        self,
        number: str,
        redraw: bool = False,
        style: Any = None,
        column: float = COLUMN,
        page: float = PAGE,
    ) -> None:
        given = json.loads(os.environ.get(OVERRULES) or "{}")
        self.number, self.redraw = number, given.get("redraw", redraw)
        self.widths = check_widths(given.get("column", column), given.get("page", page))
        use_style(given.get("style", style))
        # joblib replaces a worker whose memory has grown, and says so, though no job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        self.folder = paths.own_folder()
        self._stored_in = given.get("stored_in")
        self._is_marked = MARKING in os.environ
        self._claims: dict[tuple[str, str], tuple[int, claims.Claim]] = {}
        self.absent: set[str] = set()
        if self.redraw or not os.environ.get("MARGINBOOK_OUT"):
            print(f"Figures and tables go to {self.folder / 'figures'}")

    def load(self, *names: str) -> dict[str, Bunch]:
        """Those of the named data sets that can be had. Says which are absent.

        Parameters
        ----------
        *names : str
            Names from the catalogue of data sets.
        """
        if self.redraw:  # the results do not depend on what is here now
            return data.available(names)
        found = data.load(*names)
        self.absent = (self.absent | set(names)) - set(found)
        return found

    def result(self, name: str, experiment: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """What ``experiment()`` gives, by way of the file ``results/<name>.csv``.

        The experiment gives a DataFrame with a number or a text in each cell, and a named index
        comes back as columns. With `redraw` it is not run. Your own file is read if there is one,
        or else the book's, and a line says which.

        Parameters
        ----------
        name : str
            The name of the file, without its suffix.
        experiment : function
            It takes no argument, and gives the result.
        """
        file = paths.RESULTS / f"{name}.csv"
        if not self.redraw:
            frame = experiment()
            results.write(self.folder / file, frame, sorted(self.absent))
            return results.read(self.folder / file)[0]
        own, books = Path(self._stored_in or self.folder) / file, paths.ROOT / file
        path = own if own.is_file() else books
        if not path.is_file():
            raise FileNotFoundError(f"{name} has no stored result: run its notebook without redraw")
        frame, absent = results.read(path)
        self.absent.update(absent)
        print(f"{THE_BOOKS if path == books else YOURS}{path}")
        return frame

    def save(self, figure: Figure, name: str) -> None:
        """Save a figure as ``<name>.png`` and ``.pdf``, a column or a page wide, and show it.

        Parameters
        ----------
        figure : Figure
            Drawn at ``plots.COLUMN`` or ``plots.PAGE`` wide.
        name : str
            The name of the files, without a suffix.
        """
        if not self._is_marked:
            write_figure(figure, self.folder / "figures" / name, *self.widths)
        if self._stored_in or self._is_marked:  # a command is running, and nobody would see it
            plt.close(figure)
        else:
            plt.show()

    def table(
        self,
        frame: pd.DataFrame,
        name: str,
        caption: str,
        digits: int = 3,
        uses: Iterable[str] = (),
        bold: showing.Bold = None,
        *,
        latex_caption: str = "",
    ) -> None:
        r"""Show a table, and save it as ``tables/<name>.csv`` and ``.tex``.

        The LaTeX needs booktabs and amssymb. It fits a paper of one column or two: a wide table is
        a ``table*``, and one too wide or too long for a page is cut into parts.

        Parameters
        ----------
        frame : DataFrame
            The table. A named index becomes its first columns.
        name : str
            The name of the files. The LaTeX label is ``tab:<name>``.
        caption : str
            Plain text, which is escaped, as every cell is.
        digits : int, default=3
            The decimal places of each float, 0 or more.
        uses : list of str, default=()
            The data sets that the complete table covers. If any is absent, the caption and a last
            line of the CSV say so.
        bold : {"row max", "row min", "column max", "column min"} or DataFrame, default=None
            Which values are bold; by default, none. A frame has truth values, and the table's
            labels. A cell of text counts as the number at its start.
        latex_caption : str, default=""
            LaTeX to use in the ``.tex`` file in place of `caption`, such as ``r"By $\lambda_2$
            \cite{jia}"``. It is not escaped.
        """
        stem, absent = self.folder / paths.TABLES / name, self._absent_among(uses)
        showing.write_table(frame, stem, caption, digits, absent, bold, latex_caption=latex_caption)

    def _absent_among(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.absent]

    def judge(
        self,
        kind: str,
        claim: str,
        found: Any,
        d: float = rule.POINT,
        *,
        source: str = "Extension",
        published: str = "–",
        data: str = "",
        on: str = "",
        detail: str = "",
        folds: tuple[int, int] | None = None,
        hindsight: str = "",
        row: int | None = None,
    ) -> None:
        """Judge a claim about a difference, and state it as a `claim`, with its numbers in words.

        An empty `on` means `STAND_IN` if the claim or its detail names a stand-in, and otherwise
        `OTHER_DATA`.

        Parameters
        ----------
        kind : {"beats", "level", "score", "across"}
            The kind of claim.
        claim : str
            The claim, in words.
        found : Interval, array or None
            The evidence, as for ``book.judge``.
        d : float, default=1.0
            The size that would matter, above 0: a paper's margin or printed ±, else `POINT` or
            `MDC_POINT`. More makes it easier to be level, and to fail to beat.
        source : str, default="Extension"
            Where the claim is made, such as "Two-view PA, Table 2".
        published : str, default="–"
            What its source reports, in words.
        data : str, default=""
            The title of a data set, to add to the claim.
        on : str, default=""
            What it was tested on: one of `BASES`.
        detail : str, default=""
            Words to follow the numbers.
        folds : (n_splits, n_repeats) or None, default=None
            Those of a `paired_interval`.
        hindsight : str, default=""
            Anything that was chosen with results in view.
        row : int or None, default=None
            Its place in the table of verdicts. None lists claims as they come.
        """
        check_choice("kind", kind, ("beats", "level", "score", "across"))
        ruling = rule.judge(kind, found, d, folds=folds)
        claim, ours = f"{claim}, on {data}" if data else claim, claims.in_words(ruling, detail)
        on = on or (claims.STAND_IN if "stand-in" in claim + detail else claims.OTHER_DATA)
        self.claim(source, claim, published, ours, ruling, on, hindsight=hindsight, row=row)

    def claim(
        self,
        source: str,
        claim: str,
        published: str,
        ours: str,
        ruling: Ruling,
        on: str,
        *,
        hindsight: str = "",
        row: int | None = None,
    ) -> None:
        """Show what ``book.judge`` ruled on a claim, and keep it for the table of `verdicts`.


        Parameters
        ----------
        source : str
            Where the claim is made, such as "Two-view PA, Table 2".
        claim : str
            The claim, in words.
        published : str
            What its source reports, in words.
        ours : str
            Our evidence, in words.
        ruling : Ruling
            What ``book.judge`` gave.
        on : str
            What it was tested on: one of `BASES`.
        hindsight : str, default=""
            Anything that was chosen with results in view.
        row : int or None, default=None
            Its place in the table of verdicts. None lists claims as they come.
        """
        if not isinstance(ruling, Ruling):
            raise ValueError(f"a claim needs the ruling of book.judge, not {ruling!r}")
        check_choice("on", on, claims.BASES)
        if ruling.kind == "score" and on != claims.OWN_DATA:
            raise ValueError(f"a published score can only be judged on its own data, not on {on}")
        used = ruling.kind + ("" if ruling.d is None else f", d = {ruling.d:.4g}")
        note = ruling.note + (f" Chosen with results in view: {hindsight}." if hindsight else "")
        words = source, claim, published, ours, ruling.verdict, on, used, note.strip()
        made = claims.Claim(*words, ruling.d, *(ruling.interval or ()))
        self._claims[source, claim] = row or 0, made
        made.show()

    def verdicts(self, uses: Iterable[str] = ()) -> None:
        """Show and save the table of all the claims so far, which notebook 0 gathers.

        Parameters
        ----------
        uses : list of str, default=()
            The data sets that the complete table covers. If any is absent, the table says so.
        """
        rows = [made for _, made in sorted(self._claims.values(), key=lambda pair: pair[0])]
        stem = self.folder / paths.TABLES / f"{self.number}_verdicts"
        caption = f"Claims tested in notebook {self.number}."
        claims.write_table(rows, stem, caption, self._absent_among(uses))
