"""From a LaTeX article to its prose and formulas. TeX is not run: macros are only substituted."""
